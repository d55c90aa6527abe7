"""list_files and read_file, for the files that the asker may open."""

from itertools import groupby

from django.utils.translation import gettext_lazy

from builder.knowledge.identity import last_part, name_key, public_address
from builder.knowledge.models import Content, Document
from builder.knowledge.overview import outline
from builder.lib.text import tokens
from runs.tools.base import SourceData, ToolResult, define_tool
from runs.tools.builtin import file_names, file_sources
from runs.tools.cards import Card

LIST = "list_files"
READ = "read_file"
CARDS = {
    LIST: Card("file", gettext_lazy("List files")),
    READ: Card("file", gettext_lazy("Read")),
}
MAX_LISTED = 100
MAX_OUTLINED = 5
OUTLINE_TOKENS = 4000
READ_TOKENS = 8000

LIST_DEFINITION = define_tool(
    LIST,
    "List the files, with their chapters and pages.",
    name=(str | None, "Only files whose name contains this."),
    skip=(int | None, "How many files to skip."),
)
READ_DEFINITION = define_tool(
    READ,
    "Read whole pages of a file, as for a summary.",
    name=(str, "The file's name."),
    first_page=(int | None, "Counted from 1."),
    last_page=(int | None, ""),
)


def list_files(document_ids: list[str], name: str = "", skip: int = 0) -> ToolResult:
    matching_ids = file_names.matching(file_names.names_of(document_ids), name)
    count = len(matching_ids)
    skip = max(int(skip), 0)
    listed = Document.objects.filter(pk__in=matching_ids[skip : skip + MAX_LISTED])
    entries = []
    for document in listed.select_related("content").order_by("created_at", "pk"):
        title = document.name
        if address := public_address(document):
            title += f" <{address}>"
        lines = [f"{title}: {_extent(document.content)}"]
        if count <= MAX_OUTLINED:
            lines += outline(document.content, OUTLINE_TOKENS // count)
        entries.append(SourceData(document=document.pk, text="\n".join(lines), citable=False))
    text = f"{len(entries)} of {count} files."
    if skip + MAX_LISTED < count:
        text += f" For the next, skip {skip + MAX_LISTED}."
    if count > MAX_OUTLINED:
        text += " Give a name to see a file's chapters."
    return ToolResult(text=text, sources=entries)


def read_file(
    document_ids: list[str], name: str, first_page: int = 1, last_page: int | None = None
) -> ToolResult:
    document = _named(document_ids, name)
    if not document:
        return ToolResult(text=f"No one file has that name. {LIST} gives the names.", failed=True)
    content = document.content
    last_page = int(min(last_page or content.last_page, content.last_page))
    if not 1 <= first_page <= last_page:
        return ToolResult(text=f"No such pages. The file is {_extent(content)}.", failed=True)
    sources: list[SourceData] = []
    room = READ_TOKENS
    passages = content.on_pages(int(first_page), last_page).defer("terms").iterator(100)
    for page, on_page in groupby(passages, content.page_of):
        of_page = file_sources.of_stretch(document, list(on_page))
        room -= sum(tokens(source.text) for source in of_page)
        if room < 0 and sources:
            note = f"This stops before page {page} of {content.last_page}. Read on from there."
            return ToolResult(text=note, sources=sources)
        sources += of_page
    if not sources:
        return ToolResult(text="Those pages have no text.")
    return ToolResult(text="", sources=sources)


def _extent(content: Content) -> str:
    if content.pending:
        return "still being read"
    if content.failed:
        return f"not readable: {content.error_message}"
    return f"pages 1 to {content.last_page}"


def _named(document_ids: list[str], name: str) -> Document | None:
    """The document with this name or address, or else the only one whose name contains it."""
    if "://" in name:
        pages = Document.objects.filter(pk__in=document_ids, url=name.strip("<> "))
        page = pages.exclude(collection=None).order_by("created_at").first()
        if page:
            return page
    names = file_names.names_of(document_ids)
    matching_ids = file_names.matching(names, name)
    exact_ids = [pk for pk in matching_ids if name_key(names[pk]) == name_key(name)]
    if not exact_ids:
        in_folders = [pk for pk in matching_ids if name_key(last_part(names[pk])) == name_key(name)]
        matching_ids = in_folders or matching_ids
    if not exact_ids and len(matching_ids) != 1:
        return None
    documents = Document.objects.filter(pk__in=exact_ids or matching_ids).order_by("created_at")
    # Of two files with one name, the newer is meant, unless it cannot be read.
    return documents.exclude(content__passage_count=0).last() or documents.last()
