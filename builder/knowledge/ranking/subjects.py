"""Which files a query asks about, by their names and their titles.

A word counts as far as it sets those files apart: the name of a company does, as other files
hardly use it, and "price" does not, even if one file is named after it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from django.utils import timezone
from numpy.typing import NDArray

from builder.knowledge.models import Passage
from builder.knowledge.ranking import editions
from builder.knowledge.ranking.keywords import Keyword, Keywords, captions, year_in
from builder.knowledge.scope import Scope
from builder.knowledge.search_terms import UNSPACED, is_unspaced, terms

# Against a name: a word in a file's title, and in a passage itself.
TITLE_STRENGTH = 0.6
MENTION_STRENGTH = 0.5
# Every report names the years before it too, so a year's use says little about which file it is.
YEAR_DISTINCTION = 0.6
# Of several years, the last one's report is the one that has them all.
EARLIER_YEAR = 0.6
MIN_DISTINCTION = 0.4
# Many words that name one file count for no more than this.
MAX_EVIDENCE = 1.6
# A word that has picked out a file says little about which of its passages is meant.
WEIGHT_LEFT = 0.35
MAX_JOINED_WORDS = 60
MAX_TITLES = 60
MAX_TITLE_LENGTH = 160


@dataclass(frozen=True)
class Subjects:
    """How strongly the query points at each file, and at each passage for that reason."""

    of_files: NDArray[np.float32]
    of_passages: NDArray[np.float32]
    # The terms that name something, as a year does not, and the files that they name.
    terms: set[str]
    is_named: NDArray[np.bool_]

    def without_names(self, query: str) -> str:
        """What a query asks of its subjects: "Can I return my ?" of a question on a kettle."""
        pairs = [at for at in range(len(query) - 1) if query[at : at + 2] in self.terms]
        in_pairs = {at + step for at in pairs for step in (0, 1) if is_unspaced(query[at])}
        query = "".join(each for at, each in enumerate(query) if at not in in_pairs)
        words = re.split(rf"([^\W_{UNSPACED}]+)", query)
        kept = [word for word in words if self.terms.isdisjoint(terms(word))]
        return " ".join("".join(kept).split())


def find(scope: Scope, keywords: Keywords, query: str) -> Subjects:
    """The query's subjects. It lowers the weights of the keywords that are among them."""
    sizes = np.diff(scope.file_starts)
    of_files = np.zeros(len(sizes), np.float32)
    mentions = np.zeros(len(scope.ids), np.float32)
    names: set[str] = set()
    is_named = np.zeros(len(sizes), bool)
    titles = _likely_titles(scope, keywords)
    last_year = max(year_in(keyword.text) for keyword in keywords.all)
    for keyword in keywords.all:
        is_character = len(keyword.text) == 1 and not keyword.text.isdigit()
        if keyword.is_stop or is_character:
            continue
        strengths = _strengths(scope, keyword, titles)
        is_about = strengths > 0
        if not is_about.any() or is_about.all():
            continue
        counts = np.diff(keyword.positions.searchsorted(scope.file_starts))
        distinction = _distinction(counts, sizes, is_about)
        if year := year_in(keyword.text):
            distinction = YEAR_DISTINCTION * (1 if year == last_year else EARLIER_YEAR)
        elif distinction < MIN_DISTINCTION:
            continue
        evidence = distinction * (1 - is_about.mean()) ** 0.5
        of_files += evidence * strengths
        if not year:
            names.add(keyword.text)
            is_named |= is_about
            lacking = (MENTION_STRENGTH - strengths).clip(0).repeat(counts)
            mentions[keyword.positions] += evidence * lacking * keyword.strengths
        keyword.weight *= WEIGHT_LEFT

    characters = {character for name in names if is_unspaced(name) for character in name}
    for keyword in keywords.all:
        if keyword.text in characters:
            keyword.weight *= WEIGHT_LEFT

    for words, files in _run_together(scope, query):
        if len(files) < len(sizes) / 2:
            names.update(terms(words))
            is_named[list(files)] = True
        of_files[list(files)] += (1 - len(files) / len(sizes)) ** 0.5
    scale = MAX_EVIDENCE / max(float(of_files.max()), MAX_EVIDENCE)
    of_files *= scale
    of_files[list(scope.file_names.quoted_in(query))] += 2 * MAX_EVIDENCE
    if not last_year:
        for file, lost in editions.penalties(scope.series, query, timezone.now().year).items():
            of_files[file] -= lost
    return Subjects(of_files, of_files.repeat(sizes) + mentions * scale, names, is_named)


def _strengths(scope: Scope, keyword: Keyword, titles: dict[int, set[str]]) -> NDArray[np.float32]:
    """For each file, how far its name or its title has this keyword."""
    strengths = np.zeros(len(scope.files), np.float32)
    for form in sorted(keyword.forms, key=keyword.forms.__getitem__):
        strengths[list(scope.file_names.with_term(form))] = keyword.forms[form]
    # Where names have a year, a cover's other years are those of its date and its outlook.
    if year_in(keyword.text) and strengths.any():
        return strengths
    for file, title in titles.items():
        strength = max((keyword.forms[form] for form in title & keyword.forms.keys()), default=0)
        strengths[file] = max(strengths[file], TITLE_STRENGTH * strength)
    return strengths


def _likely_titles(scope: Scope, keywords: Keywords) -> dict[int, set[str]]:
    """The terms of the titles of the files whose first passages match best."""
    starts = scope.file_starts[:-1]
    held = keywords.held_shares()[starts]
    # A file of one passage is found by its title as it is by its other words.
    held[np.diff(scope.file_starts) == 1] = 0
    files = [int(file) for file in np.argsort(-held, kind="stable")[:MAX_TITLES] if held[file]]
    by_id = {int(scope.ids[starts[file]]): file for file in files if file not in scope.titles}
    first_passages = Passage.objects.filter(pk__in=by_id)
    for pk, heading, text in first_passages.values_list("pk", "heading", "text"):
        # The first section's heading is no more the file's than any other's is.
        opening = re.split(r"(?m)^##", text)[0]
        lines = [heading.partition(" › ")[0], *captions("", opening)]
        first_line, line_break, _ = opening.partition("\n")
        if line_break and len(first_line) <= MAX_TITLE_LENGTH and first_line[-1] not in ".。|":
            lines.append(first_line)
        scope.titles[by_id[pk]] = set(terms(". ".join(lines)))
    return {file: scope.titles.get(file, set()) for file in files}


def _distinction(
    counts: NDArray[np.intp], sizes: NDArray[np.intp], is_about: NDArray[np.bool_]
) -> float:
    """From 0 to 1, how much rarer a word is in the other files than in those that it names."""
    inside = min((counts[is_about] + 1).sum() / sizes[is_about].sum(), 1)
    outside = counts[~is_about].sum() / sizes[~is_about].sum()
    return float(max(1 - outside / inside, 0) ** 2)


def _run_together(scope: Scope, query: str) -> Iterator[tuple[str, set[int]]]:
    """Words of the query that names have as one, as GENERALMILLS and 10K do, with their files."""
    words = [word for word in re.findall(r"[^\W_]+", query) if not is_unspaced(word)]
    words = words[:MAX_JOINED_WORDS]
    seen = set(terms(query))
    for run in [*pairwise(words), *zip(words, words[1:], words[2:], strict=False)]:
        for term in set(terms("".join(run))) - seen:
            seen.add(term)
            if not term.isdigit() and (files := scope.file_names.with_term(term)):
                yield " ".join(run), files
