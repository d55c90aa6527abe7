"""Files of numbered paragraphs, and searches whose hits a test chooses."""

from builder.knowledge.ranking.relevance import Relevance
from builder.knowledge.search import Hit
from tests.support import sample_files

SEARCHERS = ("runs.tools.builtin.file_search", "builder.gpts.searchable", "runs.api.routes.stores")


def paragraph(number):
    """About 900 characters, and so one passage. It starts with P7start and ends with P7end."""
    words = " ".join(f"w{number}x{position}" for position in range(1000))[:880].rpartition(" ")[0]
    return f"P{number}start {words} P{number}end."


def paragraphs(numbers):
    return "\n\n".join(map(paragraph, numbers))


def long_pages(page_count, per_page):
    """A PDF with this many paragraphs on each page, numbered from 0 through the file."""
    pages = []
    for page in range(page_count):
        lines = []
        for number in range(page * per_page, (page + 1) * per_page):
            words = paragraph(number).split()
            lines += [" ".join(words[start : start + 30]) for start in range(0, len(words), 30)]
            lines.append("")
        pages.append("\n".join(lines))
    return sample_files.pdf(pages, change=_in_small_print)


def _in_small_print(writer, font):
    for page in writer.pages:
        content = page.get_contents()
        content.set_data(content.get_data().replace(b"12 Tf 16 TL", b"4 Tf 6 TL"))
        page.replace_contents(content)


def hit(file, words, *others, relevance=Relevance.RELEVANT):
    """A hit for the file's first passage that has these words. `others` name more passages."""
    passages = file.content.passages.order_by("pk")
    first, *rest = [passages.filter(text__contains=each)[0] for each in (words, *others)]
    return Hit(file, first, 0.5, True, False, others=tuple(rest), relevance=relevance)


def will_find(monkeypatch, *results):
    """Each search gives the next of these lists of hits, and then the last one again."""
    waiting = list(results)

    def search(document_ids, query, limit=5):
        hits = waiting.pop(0) if len(waiting) > 1 else waiting[0]
        return [each for each in hits if each.document.pk in document_ids][:limit]

    for module in SEARCHERS:
        monkeypatch.setattr(f"{module}.search", search)
