"""What is left of earlier messages once a follow-up has named another year, number or product."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from django.db.models import Q

from builder.knowledge import questions, titles
from builder.knowledge.models import Document
from builder.knowledge.search_terms import is_unspaced, terms

# Past this many files, only the titles of the first are compared. Those that were found come first.
MAX_FILES = 300
# A word in the titles of more files than this names a kind of file, whose texts are not read.
MAX_NAMED_FILES = 20
MAX_WORDS = 8
A_YEAR = "a year"
CHINESE_YEAR = "(?:一九|二[〇零○])[〇零○一二三四五六七八九]{2}"
FIGURE = re.compile(
    r"(?i)(?<![a-z\d])(?P<letters>[a-z]{0,4})(?P<digits>\d+(?:[.,]\d+)*)(?![a-z\d])"
    f"|{CHINESE_YEAR}"
)
YEAR = re.compile(rf"(?i)(?:fy)?(?:19|20)\d\d|fy\d\d|{CHINESE_YEAR}")
COMPARES = re.compile(
    r"(?i)\b(?:compar\w+|versus|vs|than|differ\w*|both|since)\b|[相对對]比|比[较較]|[区區差][别別]"
)


class FileTopics:
    """Which files a word names, by their names and their titles."""

    def __init__(self, document_ids: Sequence[str]) -> None:
        documents = Document.objects.filter(pk__in=document_ids[:MAX_FILES])
        self._documents = {each.pk: each for each in documents.select_related("content")}
        self._terms: dict[str, set[str]] = {}
        for pk, first in titles.first_passages(self._documents.values()).items():
            name = PurePath(self._documents[pk].name).stem.replace("_", " ")
            top = first.heading.partition(titles.SEPARATOR)[0]
            self._terms[pk] = set(terms(f"{name}. {top}. {titles.title_in(first)}"))

    def named_in(self, text: str) -> set[str]:
        """The ids of the files that the most of a text's words name, unless that is all files."""
        subject = questions.subject_terms(text)
        counts = {pk: len(subject & known) for pk, known in self._terms.items()}
        most = max(counts.values(), default=0)
        named = {pk for pk, count in counts.items() if count == most}
        return named if len(named) < len(counts) else set()

    def names(self, text: str) -> list[str]:
        """The words of a text, and its pairs of Chinese characters, that name a file."""
        pieces = []
        for word in questions.subject(text):
            if is_unspaced(word):
                pieces += [word[start : start + 2] for start in range(len(word) - 1)]
            else:
                pieces.append(word)
        return [piece for piece in dict.fromkeys(pieces) if self.named_in(piece)]

    def without_titles(self, text: str, document_ids: set[str]) -> str:
        """A text without the words that name all of these files, unless it has no others."""
        names = [name for name in self.names(text) if self.named_in(name) >= document_ids]
        rest = _without(text, names)
        return rest if questions.subject(rest) else text

    def is_in(self, word: str, document_ids: set[str]) -> bool:
        """Whether any of these files has a word, in its title or its text."""
        if self.named_in(word) & document_ids:
            return True
        has_word = Q(text__icontains=word) | Q(heading__icontains=word)
        return any(
            self._documents[pk].content.passages.filter(has_word).exists()
            for pk in sorted(document_ids)[:MAX_NAMED_FILES]
        )


def goes_on(message: str, files: FileTopics) -> bool:
    """Whether a message asks the earlier question again: "And the toaster?", or just "Toaster?"."""
    if questions.continues(message):
        return True
    rest = _without(FIGURE.sub(" ", message), [*files.names(message), "the", "in", "for", "年"])
    return not questions.WORD.search(rest)


def still_meant(earlier: Sequence[str], message: str, files: FileTopics) -> str:
    """The earlier messages, without what a later one has put something else in place of."""
    meant = ""
    for text in earlier:
        meant = _without_replaced(meant, text, files)
        if not goes_on(text, files):
            # "How long is the warranty?" keeps the product, and nothing else that was asked.
            meant = _keeping(meant, files.names(meant))
        meant = f"{meant} {text}"
    meant = _without_replaced(meant, message, files)
    return " ".join(meant.split()) if questions.subject(meant) else ""


def _without_replaced(earlier: str, message: str, files: FileTopics) -> str:
    if COMPARES.search(message):
        return earlier
    kinds = set(map(_kind, FIGURE.finditer(message)))
    earlier = FIGURE.sub(lambda figure: " " if _kind(figure) in kinds else figure[0], earlier)
    # A year replaces no company, even where only other companies have a file of that year.
    words = FIGURE.sub(lambda figure: " " if _kind(figure) in ("", A_YEAR) else figure[0], message)
    named_ids = files.named_in(words)
    if not named_ids or _only_narrows(earlier, words, files):
        return earlier
    # Figures of other kinds stay: the year still holds for another policy.
    names = [name for name in files.names(earlier) if not name.isdigit()]
    return _without(earlier, [name for name in names if not files.is_in(name, named_ids)])


def _only_narrows(earlier: str, message: str, files: FileTopics) -> bool:
    """Whether "And for children?" still asks of the museum, though it names a children's menu."""
    meant_ids = files.named_in(earlier)
    named_ids = files.named_in(message)
    if meant_ids & named_ids:
        return False
    asked = questions.subject(_without(earlier, files.names(earlier)))
    is_in_meant = all(files.is_in(name, meant_ids) for name in files.names(message))
    return is_in_meant and not any(files.is_in(word, named_ids) for word in asked[:MAX_WORDS])


def _kind(figure: re.Match[str]) -> str:
    """The same for 2023 and FY24, for 2 and 5, and for K200 and K300."""
    return A_YEAR if YEAR.fullmatch(figure[0]) else figure["letters"].casefold()


def _without(text: str, words: list[str]) -> str:
    dropped = _positions(text, words)
    return "".join(" " if at in dropped else letter for at, letter in enumerate(text))


def _keeping(text: str, words: list[str]) -> str:
    kept = _positions(text, words)
    return "".join(letter if at in kept else " " for at, letter in enumerate(text))


def _positions(text: str, words: list[str]) -> set[int]:
    """Where the letters of these words stand in a text."""
    positions: set[int] = set()
    for word in words:
        pattern = re.escape(word)
        if not is_unspaced(word):
            pattern = rf"(?<![a-z\d]){pattern}(?![a-z\d])"
        for match in re.finditer(pattern, text, re.IGNORECASE):
            positions.update(range(*match.span()))
    return positions
