"""Compound words: those of a vocabulary that hold a word, and the parts of one in a query."""

from collections.abc import Set

from builder.knowledge.matching.inflections import stems
from builder.knowledge.matching.languages import ALL_FUNCTION_WORDS, UNKNOWN, of_script
from builder.knowledge.matching.vocabulary import LANGUAGE_BITS, Vocabulary, language_bits
from builder.knowledge.matching.words import fold, shared_length
from builder.knowledge.search_terms import MAX_TERM_LENGTH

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
# How many words with a root are looked up, how many of those are examined, and how many are kept.
MAX_MATCHES = 500
MAX_CANDIDATES = 80
MAX_COMPOUNDS = 20
# A shorter piece is a part only if it is a word of the query or the files.
MIN_PART_LENGTH = 4
MIN_KNOWN_PART_LENGTH = 3
# In a file that may be English, shorter ones are there by chance, as "rate" is in "corporate".
MIN_GUESSED_ROOT_LENGTH = 5
LONG_ROOT_LENGTH = 6
MAX_ENDING_LENGTH = 3
MAX_PARTS = 4
MAX_OTHER_WORDS = 8
# How many of the words that start like a part are tried as its forms.
MAX_FORMS = 5
# What may stand between two parts, as the s in Urlaubsanspruch.
LINKS = ("", "s", "e", "n", "en", "es", "er")
# These give a word another meaning.
PREFIXES = {"con", "dis", "ent", "her", "mis", "non", "ont", "pre", "pro", "sub", "ver", "zer"}


def compounds_with(
    vocabulary: Vocabulary, word: str, query_keys: Set[str], may_guess: bool
) -> dict[str, float]:
    """The compounds that have a word as a part, with their weights, the likeliest first."""
    bits = _searched_bits(vocabulary, word, may_guess)
    key = fold(word)
    if not bits or len(key) < MIN_KNOWN_PART_LENGTH:
        return {}
    roots = _roots(key, bits)
    # The shortest root starts all the others.
    positions = vocabulary.containing(min(roots, key=len), MAX_MATCHES, bits)
    found: dict[str, float] = {}
    for position in _likeliest(vocabulary, positions, key, query_keys):
        compound = vocabulary.keys[position]
        is_guess = not vocabulary.languages[position] & COMPOUNDING_BITS
        for root, languages in roots.items():
            before, is_held, after = compound.partition(root)
            if not is_held:
                continue
            if len(after) <= MAX_ENDING_LENGTH + 1 and _is_form(root + after, key, languages):
                after = ""
            others = [piece for piece in (before, after) if piece]
            length = _min_unknown_length(root, is_guess)
            if others and all(_is_part(vocabulary, each, query_keys, length) for each in others):
                found[vocabulary.words[position]] = GUESS_WEIGHT if is_guess else WEIGHT
                break
        if len(found) == MAX_COMPOUNDS:
            break
    return found


def parts_of(vocabulary: Vocabulary, word: str, may_guess: bool) -> list[str]:
    """The words of the files that are parts of a compound, in the order that it has them."""
    bits = _searched_bits(vocabulary, word, may_guess)
    key = fold(word)
    if not bits or len(key) < MIN_PART_LENGTH + MIN_KNOWN_PART_LENGTH:
        return []
    # By where they end, the splits of the word's start that have the fewest parts.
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
    # The files lack a part. What they have of its start and end must be too long for chance.
    first_end = max(end for end in splits if len(key) - end >= MIN_PART_LENGTH)
    starts = range(max(first_end - 2, MIN_PART_LENGTH), len(key))
    last_parts = (_held_form(vocabulary, key[start:], bits) for start in starts)
    parts = [*splits[first_end], next(filter(None, last_parts), "")]
    return [
        part
        for part in parts
        if len(part) >= MIN_GUESSED_ROOT_LENGTH
        and vocabulary.languages_of(fold(part)) & COMPOUNDING_BITS
    ]


def _likeliest(
    vocabulary: Vocabulary, positions: list[int], key: str, query_keys: Set[str]
) -> list[int]:
    """The first of these words, after those that also have another word of the query."""
    others = sorted(other for other in query_keys if len(other) > 3 and other not in key)
    # A word may lose its ending in a compound.
    starts = [other[: max(len(other) - 2, MIN_PART_LENGTH)] for other in others[:MAX_OTHER_WORDS]]
    with_other = [
        each
        for start in starts
        if start not in key
        for each in positions
        if start in vocabulary.keys[each]
    ]
    return list(dict.fromkeys(with_other + positions))[:MAX_CANDIDATES]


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


def _is_part(vocabulary: Vocabulary, piece: str, query_keys: Set[str], min_length: int) -> bool:
    """Whether what a compound has before or after a word is long enough, or a known word."""
    if piece in PREFIXES:
        return False
    if len(piece) >= min_length:
        return True
    bare = {piece.removeprefix(link) for link in LINKS}
    bare |= {piece.removesuffix(link) for link in LINKS}
    return any(
        len(key) >= MIN_KNOWN_PART_LENGTH
        and key not in ALL_FUNCTION_WORDS
        and (key in query_keys or vocabulary.spelled(key))
        for key in bare
    )


def _min_unknown_length(root: str, is_guess: bool) -> int:
    """How long an unknown piece beside a root must be, as short roots occur by chance."""
    if len(root) < (MIN_GUESSED_ROOT_LENGTH if is_guess else MIN_PART_LENGTH):
        return MAX_TERM_LENGTH
    if len(root) < LONG_ROOT_LENGTH:
        return MIN_PART_LENGTH
    return MIN_KNOWN_PART_LENGTH


def _parts_from(vocabulary: Vocabulary, key: str, start: int, bits: int) -> list[tuple[int, str]]:
    """The parts that a compound may have from this place on, after where the next would start."""
    found = []
    ends = [*range(start + MIN_KNOWN_PART_LENGTH, len(key) - MIN_KNOWN_PART_LENGTH + 1)]
    if start:
        ends.append(len(key))
    for end in reversed(ends):
        if part := _held_form(vocabulary, key[start:end], bits):
            found += [(end + len(link), part) for link in LINKS if key.startswith(link, end)]
    return found


def _held_form(vocabulary: Vocabulary, piece: str, bits: int) -> str:
    """A form of a piece of a compound that the files in these languages have as a word, if any."""
    if len(piece) < MIN_KNOWN_PART_LENGTH or piece in ALL_FUNCTION_WORDS or piece in PREFIXES:
        return ""
    if not vocabulary.has_start(piece[: max(len(piece) - MAX_ENDING_LENGTH, MIN_PART_LENGTH)]):
        return ""
    for position in vocabulary.spelled(piece):
        if vocabulary.languages[position] & bits:
            return vocabulary.words[position]
    for root, languages in _roots(piece, bits).items():
        if len(root) < MIN_PART_LENGTH or not vocabulary.has_start(root):
            continue
        held_in = bits & language_bits([*languages, UNKNOWN])
        for position in vocabulary.shortest(vocabulary.starting_with(root), MAX_FORMS, held_in):
            if _is_form(vocabulary.keys[position], piece, languages):
                return vocabulary.words[position]
    return ""
