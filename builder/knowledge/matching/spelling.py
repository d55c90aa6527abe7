"""The words of a vocabulary that a mistyped word may have been meant as."""

from builder.knowledge.matching.languages import ALL_FUNCTION_WORDS
from builder.knowledge.matching.vocabulary import Vocabulary
from builder.knowledge.matching.words import fold, shared_length
from builder.knowledge.search_terms import new_stemmer

# A word that the files lack may well be spelled rightly, and the shorter it is, the likelier it
# is one letter away from another. These are lengths of the longer of the two. In a shorter word
# only a swap is mended.
MIN_LENGTH = 5
MIN_SURE_LENGTH = 7
MIN_LENGTH_FOR_TWO_EDITS = 9
WEIGHT = 0.8
# For a short word, two edits, or an edit and another ending.
DOUBTFUL_WEIGHT = 0.5
MAX_CANDIDATES = 1000
MAX_CORRECTIONS = 4


def corrections(vocabulary: Vocabulary, word: str) -> dict[str, float]:
    """The nearest words to one that the files lack, with their weights."""
    key = fold(word)
    if len(key) < MIN_LENGTH - 1:
        return {}
    found = _within(vocabulary, key, 1) or _with_other_ending(vocabulary, key)
    if not found and len(key) >= MIN_LENGTH_FOR_TWO_EDITS - 2:
        found = _within(vocabulary, key, 2)
    return dict(sorted(found.items(), key=lambda item: -item[1])[:MAX_CORRECTIONS])


def is_within(first: str, second: str, edits: int) -> bool:
    """Whether so many dropped, added, changed or swapped letters make one word the other."""
    if first == second:
        return True
    if not edits or abs(len(first) - len(second)) > edits:
        return False
    same = shared_length(first, second)
    first, second = first[same:], second[same:]
    rests = [(first[1:], second[1:]), (first[1:], second), (first, second[1:])]
    if first[:2] == second[1::-1]:
        rests.append((first[2:], second[2:]))
    for first_rest, second_rest in rests:
        if first_rest == second_rest or (
            edits > 1 and is_within(first_rest, second_rest, edits - 1)
        ):
            return True
    return False


def _within(vocabulary: Vocabulary, key: str, edits: int) -> dict[str, float]:
    found = {}
    for position in vocabulary.with_letters_of(key, edits)[:MAX_CANDIDATES].tolist():
        meant = vocabulary.keys[position]
        if _may_be_meant(key, meant, edits) and is_within(key, meant, edits):
            is_sure = edits == 1 and max(len(key), len(meant)) >= MIN_SURE_LENGTH
            found[vocabulary.words[position]] = WEIGHT if is_sure else DOUBTFUL_WEIGHT
    return found


def _may_be_meant(key: str, meant: str, edits: int) -> bool:
    length = max(len(key), len(meant))
    if meant in ALL_FUNCTION_WORDS:
        return False
    # The first letter is seldom the wrong one, and words that rhyme are many.
    has_same_start = key[0] == meant[0] or key[:2] == meant[1::-1]
    if edits > 1:
        return length >= MIN_LENGTH_FOR_TWO_EDITS and has_same_start
    if length >= MIN_SURE_LENGTH:
        return True
    is_swap = sorted(key) == sorted(meant)
    # A short word with another last letter is mostly another word: plan, plant, plank.
    return has_same_start and (is_swap or (length >= MIN_LENGTH and key[-1] == meant[-1]))


def _with_other_ending(vocabulary: Vocabulary, key: str) -> dict[str, float]:
    """The words that share their English stem with this one, once a letter of that is mended."""
    stemmer = new_stemmer("english")
    root_length = shared_length(key, stemmer.stemWord(key))
    if len(key) < MIN_SURE_LENGTH or root_length < MIN_LENGTH:
        return {}
    found = {}
    for mended in _mended(vocabulary, key, root_length):
        if not vocabulary.has_start(mended[: root_length - 1]):
            continue
        stem = stemmer.stemWord(mended)
        if len(stem) >= MIN_LENGTH and vocabulary.has_start(stem[:-1]):
            for position in vocabulary.shortest(vocabulary.starting_with(stem[:-1]), 20):
                if stemmer.stemWord(vocabulary.keys[position]) == stem:
                    found[vocabulary.words[position]] = DOUBTFUL_WEIGHT
                    break
    return found


def _mended(vocabulary: Vocabulary, key: str, length: int) -> list[str]:
    """A word with one edit in its first letters, where it then starts as some held word does."""
    found = []
    for place in range(1, length):
        start, rest = key[:place], key[place:]
        if not vocabulary.has_start(start):
            break
        found += [start + rest[1:], start + rest[1::-1] + rest[2:]]
        for letter in vocabulary.letters_after(start):
            found += [start + letter + rest, start + letter + rest[1:]]
    return found
