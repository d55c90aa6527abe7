"""The words of files' names, as terms that a query's can be compared with."""

import re
from collections import defaultdict
from collections.abc import Iterable

from builder.knowledge import identity
from builder.knowledge.matching.chinese import simplified
from builder.knowledge.search_terms import terms

YEAR = r"(?:19|20)\d\d"
# Where words meet in names such as TravelPolicy2025 and 2023Q2_report.
WORD_BORDER = re.compile(
    rf"_|(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?={YEAR}(?!\d))|(?<={YEAR})(?=[^\W\d])"
)


class FileNames:
    """Which files have a term in their names. A file is known by its number in the scope."""

    def __init__(self, names: Iterable[tuple[int, str]]) -> None:
        self._files_by_term: dict[str, set[int]] = defaultdict(set)
        self._files_by_name: dict[str, set[int]] = defaultdict(set)
        for file, name in names:
            stem = simplified(identity.stem(name))
            for term in terms(f"{stem.replace('_', ' ')}. {WORD_BORDER.sub(' ', stem)}"):
                self._files_by_term[term].add(file)
            self._files_by_name[name.casefold()].add(file)
            self._files_by_name[identity.last_part(name).casefold()].add(file)

    def with_term(self, term: str) -> set[int]:
        return self._files_by_term.get(simplified(term), set())

    def quoted_in(self, query: str) -> set[int]:
        """The files whose whole names, with their suffixes, are in a query."""
        query = query.casefold()
        files: set[int] = set()
        for suffix in list(re.finditer(r"\.[a-z][a-z0-9]{1,4}(?![a-z0-9])", query))[:5]:
            # The longest name counts, so "old report.pdf" does not name "report.pdf".
            starts = range(max(suffix.end() - 255, 0), suffix.start())
            for start in starts:
                is_in_word = re.fullmatch(r"[a-z0-9_-]{2}", query[max(start - 1, 0) : start + 1])
                named = self._files_by_name.get(query[start : suffix.end()])
                if named and not is_in_word:
                    files |= named
                    break
        return files
