"""Which files a query asks about, by their names and their titles.

A word counts as far as it sets those files apart: the name of a company does, as other files
hardly use it, and "price" does not, even if one file is named after it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from builder.knowledge.models import Passage
from builder.knowledge.ranking.keywords import Keyword, Keywords, captions, rarity, year_in
from builder.knowledge.scope import Scope
from builder.knowledge.search_terms import is_unspaced, terms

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
MAX_JOINED_WORDS = 60
MAX_TITLES = 60
MAX_TITLE_LENGTH = 160


@dataclass(frozen=True)
class Subjects:
    """How strongly the query points at each file, and at each passage for that reason."""

    of_files: NDArray[np.float32]
    of_passages: NDArray[np.float32]


def find(scope: Scope, keywords: Keywords, query: str) -> Subjects:
    """The query's subjects. A keyword that names files is left the weight that it has in them."""
    sizes = np.diff(scope.file_starts)
    of_files = np.zeros(len(sizes), np.float32)
    mentions = np.zeros(len(scope.ids), np.float32)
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
            lacking = (MENTION_STRENGTH - strengths).clip(0).repeat(counts)
            mentions[keyword.positions] += evidence * lacking * keyword.strengths
        is_named = strengths == 1
        if is_named.any():
            within = rarity(counts[is_named].sum(), sizes[is_named].sum())
            keyword.weight = min(keyword.weight, within)

    for files in _run_together(scope, query):
        of_files[list(files)] += (1 - len(files) / len(sizes)) ** 0.5
    of_files[list(scope.file_names.quoted_in(query))] += 2 * MAX_EVIDENCE
    scale = MAX_EVIDENCE / max(float(of_files.max()), MAX_EVIDENCE)
    return Subjects(of_files * scale, (of_files.repeat(sizes) + mentions) * scale)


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
        lines = [heading.partition(" › ")[0], *captions(heading, text)]
        first_line, line_break, _ = text.partition("\n")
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


def _run_together(scope: Scope, query: str) -> Iterator[set[int]]:
    """The files whose names have words of the query as one, as GENERALMILLS and 10K do."""
    words = [word for word in re.findall(r"[^\W_]+", query) if not is_unspaced(word)]
    pairs = [first + second for first, second in pairwise(words[:MAX_JOINED_WORDS])]
    triples = [pair + third for pair, third in zip(pairs, words[2:], strict=False)]
    for term in set(terms(" ".join(pairs + triples))) - set(terms(query)):
        if not term.isdigit() and (files := scope.file_names.with_term(term)):
            yield files
