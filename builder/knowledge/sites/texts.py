"""The text that is kept of a page, and its way into the collection."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db import transaction

from builder.knowledge import members
from builder.knowledge.models import Document, Index, Site, SitePage
from builder.knowledge.sites import addresses, diagnosis
from builder.knowledge.sites.frontier import page_key
from builder.knowledge.sites.outcomes import PageProblem
from builder.knowledge.sites.parsed_page import ParsedPage
from builder.knowledge.sites.shared_lines import SharedLines
from builder.knowledge.sites.visits import Visit
from builder.lib import text

MARKDOWN = ".md"
# Starts the likeness of a document, which is otherwise its digest.
DOCUMENT_MARK = "file "
FILE_NAME = re.compile(r"""(?i)filename\*?=(?:utf-8'')?"?([^";]+)""")


@dataclass
class PageText:
    """A page as Markdown, or a document as it came."""

    url: str
    name: str
    suffix: str
    data: bytes
    likeness: str = ""
    validators: dict[str, str] = field(default_factory=dict)
    encoding: str = ""
    # As in `SitePage`.
    documents: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.name = text.storable(self.name)[:255]

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


def of_page(visit: Visit, page: ParsedPage, key: str, shared: SharedLines) -> PageText:
    """Raises PageProblem if nothing of it is worth keeping."""
    lines = [] if page.is_only_links else shared.own_lines(page)
    extra = shared.extra_text(page, key)
    if not (extra or diagnosis.has_words(lines)):
        if page.is_only_links:
            raise PageProblem("only_links")
        if page.has_scripts:
            raise PageProblem("scripts")
        if not lines:
            raise PageProblem("empty")
    body = "\n".join(lines)
    # Above a heading, the title would be a passage of its own with nothing in it.
    if page.title and not re.search(r"(?m)^#{1,2} ", body):
        body = f"# {page.title}\n\n{body}"
    if extra:
        # The heading parts it from the page's last section.
        body += f"\n\n# {addresses.origin_of(visit.url).partition('://')[2]}\n\n{extra}"
    return PageText(
        url=visit.url,
        name=page.title or _file_name(visit) or visit.url,
        suffix=MARKDOWN,
        data=text.storable(body.strip()).encode(),
        likeness=diagnosis.likeness(page, visit.url),
        validators=visit.validators,
        encoding="utf-8",
        documents=document_keys(visit),
    )


def of_document(visit: Visit, url: str) -> PageText:
    """Raises PageProblem if it is of no kind that is read."""
    suffix = visit.document_suffix
    if not suffix:
        raise PageProblem("other_type")
    if not visit.reply.body:
        raise PageProblem("empty")
    name = _file_name(visit)
    if not name.lower().endswith(suffix):
        name += suffix
    reply = visit.reply
    kept = PageText(url, name, suffix, reply.body, "", visit.validators, reply.charset)
    kept.likeness = f"{DOCUMENT_MARK}{kept.digest}"[: len(kept.digest)]
    return kept


def document_keys(visit: Visit) -> list[str]:
    return [page_key(url) for url in visit.document_links]


def holds_document(page: SitePage) -> bool:
    return bool(page.digest) and page.likeness.startswith(DOCUMENT_MARK)


def _file_name(visit: Visit) -> str:
    named = FILE_NAME.search(visit.reply.headers.get("content-disposition", ""))
    return PurePosixPath(addresses.path_of(f"/{named[1]}" if named else visit.url)).name


def keep(site: Site, page: SitePage, kept: PageText) -> None:
    """Puts a page's text in the collection. Raises JobLost, or PageProblem if that is full."""
    collection = site.collection
    file = ContentFile(kept.data)
    document = Document.objects.add(
        collection.owner, f"page{kept.suffix}", file, kept.encoding, kept.url
    )
    document.name = kept.name
    try:
        with transaction.atomic():
            site.report()
            is_wanted = (
                SitePage.objects.filter(pk=page.pk)
                .exclude(problem="removed")
                .update(
                    url=kept.url,
                    rank=None,
                    problem="",
                    detail="",
                    missing_since=None,
                    digest=kept.digest,
                    likeness=kept.likeness,
                    validators=kept.validators,
                    documents=kept.documents,
                    staged=None,
                )
            )
            if is_wanted:
                members.put(collection, document, page.member_key, page)
    except ValidationError:
        raise PageProblem("limit") from None
    finally:
        if not Document.objects.filter(pk=document.pk).exclude(collection=None).exists():
            Document.objects.filter(pk=document.pk).discard()


def newest_of(page: SitePage) -> str:
    """The Markdown that a page has or is about to have. Empty if it has none, or is a document."""
    if page.staged:
        return staged_in(page).data.decode()
    member = page.members.order_by("pk").last()
    if not member or holds_document(page):
        return ""
    with member.document.content.file.open("rb") as file:
        return bytes(file.read()).decode()


def rename(page: SitePage, kept: PageText) -> None:
    """Gives a page whose text is the same the title that it has now."""
    outdated = Document.objects.filter(member__page=page).exclude(name=kept.name)
    if outdated.exists():
        outdated.update(name=kept.name)
        Index.changed()


def stage(kept: PageText) -> dict[str, object]:
    """The fields of a page whose text is to change to this one."""
    staged = vars(kept) | {"data": kept.data.decode()}
    return {"staged": staged, "staged_digest": kept.digest, "staged_likeness": kept.likeness}


def staged_in(page: SitePage) -> PageText:
    assert page.staged
    return PageText(**page.staged | {"data": page.staged["data"].encode()})
