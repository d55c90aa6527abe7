"""Compound words: those of a vocabulary that hold a word, and the parts of one in a query."""

from collections.abc import Set

from builder.knowledge.matching.inflections import stems
from builder.knowledge.matching.languages import ALL_FUNCTION_WORDS, UNKNOWN, of_script
from builder.knowledge.matching.vocabulary import LANGUAGE_BITS, Vocabulary, language_bits
from builder.knowledge.matching.words import fold, shared_length

# The languages that write a compound as one word.
COMPOUNDING = (
    "german",
    "dutch",
    "swedish",
    "danish",
    "norwegian",
    "finnish",
    "estonian",
    "hungarian",
)
COMPOUNDING_BITS = language_bits(COMPOUNDING)
WEIGHT = 0.6
# For a word of a file whose language is not known.
GUESS_WEIGHT = 0.5
MAX_CANDIDATES = 200
# A shorter piece is a part only if it is a word of the query or the files.
MIN_PART_LENGTH = 4
MIN_KNOWN_PART_LENGTH = 3
# In a file that may be English, shorter ones are there by chance, as "rate" is in "corporate".
MIN_GUESSED_ROOT_LENGTH = 5
MAX_ENDING_LENGTH = 3
MAX_PARTS = 4
# How many of the words that start like a part are tried as its forms.
MAX_FORMS = 5
# What may stand between two parts, as the s in Urlaubsanspruch.
LINKS = ("", "s", "e", "n", "en", "es", "er")


def compounds_with(
    vocabulary: Vocabulary, word: str, query_keys: Set[str], may_guess: bool
) -> dict[str, float]:
    """The compounds that have a word as a part, with their weights."""
    bits = _searched_bits(vocabulary, word, may_guess)
    key = fold(word)
    if not bits or len(key) < MIN_KNOWN_PART_LENGTH:
        return {}
    found: dict[str, float] = {}
    for root, languages in _roots(key, bits).items():
        positions = vocabulary.containing(root)
        for position in vocabulary.shortest(positions, MAX_CANDIDATES, bits):
            compound = vocabulary.keys[position]
            is_guess = not vocabulary.languages[position] & COMPOUNDING_BITS
            before, _, after = compound.partition(root)
            if len(after) <= MAX_ENDING_LENGTH + 1 and _is_form(root + after, key, languages):
                after = ""
            others = [piece for piece in (before, after) if piece]
            min_root_length = MIN_GUESSED_ROOT_LENGTH if is_guess else MIN_PART_LENGTH
            needs_words = len(root) < min_root_length
            if others and all(
                _is_part(vocabulary, piece, query_keys, needs_words) for piece in others
            ):
                found[vocabulary.words[position]] = GUESS_WEIGHT if is_guess else WEIGHT
    return found


def parts_of(vocabulary: Vocabulary, word: str, may_guess: bool) -> list[str]:
    """The parts of a compound, without accents, if the files hold all of them or all but one."""
    bits = _searched_bits(vocabulary, word, may_guess)
    key = fold(word)
    if not bits or len(key) < MIN_PART_LENGTH + MIN_KNOWN_PART_LENGTH:
        return []
    # The best way to split each start of the word: the most letters, in the fewest parts.
    splits: dict[int, list[str]] = {0: []}
    for start in range(len(key)):
        if start not in splits or len(splits[start]) == MAX_PARTS:
            continue
        for end, part in _parts_from(vocabulary, key, start, bits):
            split = [*splits[start], part]
            if end not in splits or len(split) < len(splits[end]):
                splits[end] = split
    if len(key) in splits:
        return splits[len(key)]
    if not bits & COMPOUNDING_BITS:
        return []
    # The files lack a part. What they have of the word must then be too long for chance.
    known = [split for end, split in splits.items() if len(key) - end >= MIN_PART_LENGTH]
    for start in range(MIN_PART_LENGTH, len(key)):
        if _is_held(vocabulary, key[start:], bits & COMPOUNDING_BITS):
            known.append([key[start:]])
    long_parts = {part for split in known for part in split if len(part) >= MIN_GUESSED_ROOT_LENGTH}
    return sorted(
        (part for part in long_parts if not any(part in other for other in long_parts - {part})),
        key=key.find,
    )


def _searched_bits(vocabulary: Vocabulary, word: str, may_guess: bool) -> int:
    """The languages of the files in which a word may be a compound, or part of one."""
    if of_script(word):
        return 0
    guessed = LANGUAGE_BITS[UNKNOWN] if may_guess else 0
    return vocabulary.all_languages & (COMPOUNDING_BITS | guessed)


def _languages(bits: int) -> list[str]:
    if bits & LANGUAGE_BITS[UNKNOWN]:
        return list(COMPOUNDING)
    return [language for language in COMPOUNDING if bits & LANGUAGE_BITS[language]]


def _roots(key: str, bits: int) -> dict[str, list[str]]:
    """A word without its ending, and the languages in which that is so."""
    roots: dict[str, list[str]] = {}
    for language in _languages(bits):
        [[stem]] = stems(language, [key])
        length = max(shared_length(key, stem), len(key) - MAX_ENDING_LENGTH)
        roots.setdefault(key[: max(length, MIN_KNOWN_PART_LENGTH)], []).append(language)
    return roots


def _is_form(piece: str, key: str, languages: list[str]) -> bool:
    if piece == key:
        return True
    return any(set.intersection(*stems(language, [piece, key])) for language in languages)


def _is_part(vocabulary: Vocabulary, piece: str, query_keys: Set[str], needs_word: bool) -> bool:
    """Whether what a compound has before or after a word can be another part of it."""
    if len(piece) >= MIN_PART_LENGTH and not needs_word:
        return True
    bare = {piece.removeprefix(link) for link in LINKS} | {
        piece.removesuffix(link) for link in LINKS
    }
    return any(
        len(key) >= MIN_KNOWN_PART_LENGTH
        and key not in ALL_FUNCTION_WORDS
        and (key in query_keys or vocabulary.spelled(key))
        for key in bare
    )


def _parts_from(vocabulary: Vocabulary, key: str, start: int, bits: int) -> list[tuple[int, str]]:
    """The parts that a compound may have from this place on, and where the next would start."""
    found = []
    ends = [*range(start + MIN_KNOWN_PART_LENGTH, len(key) - MIN_KNOWN_PART_LENGTH + 1)]
    if start:
        ends.append(len(key))
    for end in reversed(ends):
        part = key[start:end]
        if _is_held(vocabulary, part, bits):
            found += [(end + len(link), part) for link in LINKS if key.startswith(link, end)]
    return found


def _is_held(vocabulary: Vocabulary, part: str, bits: int) -> bool:
    """Whether the files in these languages have a part of a compound as a word, in any form."""
    if len(part) < MIN_KNOWN_PART_LENGTH or part in ALL_FUNCTION_WORDS:
        return False
    if not vocabulary.has_start(part[: max(len(part) - MAX_ENDING_LENGTH, MIN_PART_LENGTH)]):
        return False
    if vocabulary.languages_of(part) & bits:
        return True
    if len(part) < MIN_PART_LENGTH:
        return False
    for root, languages in _roots(part, bits).items():
        if len(root) >= MIN_PART_LENGTH and vocabulary.has_start(root):
            for position in vocabulary.shortest(vocabulary.starting_with(root), MAX_FORMS, bits):
                if _is_form(vocabulary.keys[position], part, languages):
                    return True
    return False
