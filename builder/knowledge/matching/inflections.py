"""The words of a vocabulary that have the same stem as a given one, in a language of theirs."""

import re
from collections.abc import Sequence

from builder.knowledge.matching.languages import FOREIGN, UNKNOWN, of_script
from builder.knowledge.matching.vocabulary import LANGUAGE_BITS, Vocabulary, language_bits
from builder.knowledge.matching.words import fold
from builder.knowledge.search_terms import new_stemmer

WEIGHT = 0.8
# For a word of a file whose language is not known.
GUESS_WEIGHT = 0.5
MIN_STEM_LENGTH = 3
# Where no file is known to be in another language, a guess is most likely at an English word.
MIN_STEM_LENGTH_AMONG_ENGLISH = 5
# How many words are stemmed for each way of looking, in a known language and in a guessed one.
MAX_CANDIDATES = 150
MAX_GUESS_CANDIDATES = 20
# Their stemmers also take away the start of a word.
WITH_PREFIXES = {"arabic", "dutch", "indonesian", "irish", "persian", "sesotho", "tamil", "yiddish"}
DOUBLE_LETTER = re.compile(r"(.)\1")
FOREIGN_BITS = language_bits(FOREIGN)


def inflections(vocabulary: Vocabulary, word: str, may_guess: bool) -> dict[str, float]:
    """The other forms of a word, with their weights. English ones share its term already."""
    found: dict[str, float] = {}
    if languages := of_script(word):
        for language in languages:
            found |= dict.fromkeys(_forms(vocabulary, word, language, None), WEIGHT)
        return found
    for language in FOREIGN:
        if vocabulary.all_languages & LANGUAGE_BITS[language]:
            found |= dict.fromkeys(_forms(vocabulary, word, language, language), WEIGHT)
    if may_guess and vocabulary.all_languages & LANGUAGE_BITS[UNKNOWN]:
        for language in FOREIGN:
            for form in _forms(vocabulary, word, language, UNKNOWN):
                if _is_fair_guess(vocabulary, word, form, language):
                    found.setdefault(form, GUESS_WEIGHT)
    return found


def stems(language: str, words: Sequence[str]) -> list[set[str]]:
    """Each word's stems without accents: as it is written, and as if typed without them."""
    stemmer = new_stemmer(language)
    return [{fold(stemmer.stemWord(spelling)) for spelling in {word, fold(word)}} for word in words]


def _forms(vocabulary: Vocabulary, word: str, language: str, held_in: str | None) -> list[str]:
    """The words with this one's stem in a language, of the files that are in `held_in`."""
    [own] = stems(language, [word])
    own = {stem for stem in own if len(stem) >= MIN_STEM_LENGTH}
    bits = LANGUAGE_BITS[held_in] if held_in else None
    count = MAX_GUESS_CANDIDATES if held_in == UNKNOWN else MAX_CANDIDATES
    positions: set[int] = set()
    for stem in own:
        for start in _starts(fold(word), stem):
            if vocabulary.has_start(start):
                positions.update(vocabulary.shortest(vocabulary.starting_with(start), count, bits))
        if language in WITH_PREFIXES:
            # An Indonesian prefix may swallow the first letter: tulis, menulis.
            piece = stem[1:] if language == "indonesian" else stem
            positions.update(vocabulary.shortest(vocabulary.containing(piece), count, bits))
    candidates = [vocabulary.words[position] for position in sorted(positions)]
    return [
        candidate
        for candidate, its_stems in zip(candidates, stems(language, candidates), strict=True)
        if own & its_stems
    ]


def _starts(key: str, stem: str) -> set[str]:
    """How the forms of a word may start. A stemmer may also change the last letters it keeps."""
    short = stem[: max(len(stem) - 2, MIN_STEM_LENGTH)]
    return {stem, short, key[: len(stem)], DOUBLE_LETTER.sub(r"\1", stem)[: len(short)]}


def _is_fair_guess(vocabulary: Vocabulary, word: str, form: str, language: str) -> bool:
    """Whether two words with one stem are more than English ones such as plan and plant."""
    is_english_only = vocabulary.all_languages == language_bits(["english", UNKNOWN])
    if not is_english_only or not (word + form).isascii():
        return True
    [own] = stems(language, [word])
    return max(map(len, own)) >= MIN_STEM_LENGTH_AMONG_ENGLISH
