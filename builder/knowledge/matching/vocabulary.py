"""The words of a set of files, arranged to be found by their start, a piece or their letters."""

import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from itertools import islice
from operator import or_

import numpy as np
from numpy.typing import NDArray

from builder.knowledge.matching.languages import LATIN, UNKNOWN
from builder.knowledge.matching.words import TextWords, code_points, fold

# A word past these is still found as it is written.
MAX_WORDS = 300_000
# How many words are searched for a piece.
MAX_COMPARED = 3000
# Roughly what a word takes, apart from its letters.
WORD_BYTES = 110
LANGUAGE_BITS = {language: 1 << place for place, language in enumerate([*LATIN, UNKNOWN])}
# For the words of a file that is in no other language.
ONLY_ENGLISH_BIT = 1 << len(LANGUAGE_BITS)
LAST_CHARACTER = chr(sys.maxunicode)

Positions = NDArray[np.intp]


def language_bits(languages: Iterable[str]) -> int:
    """A set of languages as one number."""
    return sum({LANGUAGE_BITS.get(language, 0) for language in languages})


class Vocabulary:
    """The different words of some files. A word's position is its index in `words`."""

    def __init__(self, files: Iterable[TextWords]) -> None:
        self._has_character = np.zeros(0, bool)
        bits_by_word = self._gather(files)
        unsorted = list(bits_by_word)
        unsorted_keys = fold("\n".join(unsorted)).split("\n")
        # By the word first, so that the order of a set decides nothing.
        order = sorted(range(len(unsorted)), key=unsorted.__getitem__)
        order.sort(key=unsorted_keys.__getitem__)
        self.words = [unsorted[index] for index in order]
        # The words without their accents, in order.
        self.keys = [
            word if word.isascii() else unsorted_keys[index]
            for word, index in zip(self.words, order, strict=True)
        ]
        # The languages of the files that hold each word, as `language_bits`.
        self.languages = np.fromiter(bits_by_word.values(), np.uint32)[order]
        self.all_languages = int(np.bitwise_or.reduce(self.languages))
        self.lengths = np.fromiter(map(len, self.keys), np.int32)
        text = "\n".join([*self.keys, ""])
        starts = np.cumsum(self.lengths + 1) - self.lengths - 1
        # These two rule out nearly all words at once, and leave few to be compared.
        self._letters = np.bitwise_or.reduceat(_letter_bits(text), starts)
        self._pairs = np.bitwise_or.reduceat(_pair_bits(text), starts)
        self.nbytes = WORD_BYTES * len(order) + 2 * sys.getsizeof(text) + self._has_character.nbytes

    def _gather(self, files: Iterable[TextWords]) -> dict[str, int]:
        """Each word with its languages. Notes the Chinese characters on the way."""
        groups: defaultdict[str, set[str]] = defaultdict(set)
        bits_by_word: dict[str, int] = {}
        ungathered = 0
        for file in files:
            if file.characters:
                if not self._has_character.size:
                    self._has_character = np.zeros(0x32000, bool)
                self._has_character[code_points(file.characters)] = True
            if len(bits_by_word) >= MAX_WORDS:
                continue
            group = groups[file.languages]
            ungathered -= len(group)
            group.update(file.words.split())
            ungathered += len(group)
            if len(bits_by_word) + ungathered >= MAX_WORDS and ungathered > MAX_WORDS / 10:
                _merge(groups, bits_by_word)
                ungathered = 0
        _merge(groups, bits_by_word)
        return bits_by_word

    def has_character(self, character: str) -> bool:
        """Whether any passage that is not Japanese has this Chinese character."""
        code = ord(character)
        return code < len(self._has_character) and bool(self._has_character[code])

    def has_any(self, characters: str) -> bool:
        codes = code_points(characters)
        return bool(self._has_character[codes[codes < len(self._has_character)]].any())

    def spelled(self, key: str) -> range:
        """The positions of the words that are this one, but for their accents."""
        return range(bisect_left(self.keys, key), bisect_left(self.keys, key + "\n"))

    def languages_of(self, key: str) -> int:
        """The languages of the files that hold a word, which is 0 if none does."""
        positions = self.spelled(key)
        return reduce(or_, self.languages[positions.start : positions.stop].tolist(), 0)

    def has_start(self, start: str) -> bool:
        position = bisect_left(self.keys, start)
        return position < len(self.keys) and self.keys[position].startswith(start)

    def letters_after(self, start: str) -> list[str]:
        """The letters with which some word goes on from this start."""
        letters = []
        position = bisect_left(self.keys, start + "\n")
        while position < len(self.keys) and self.keys[position].startswith(start):
            letters.append(self.keys[position][len(start)])
            position = bisect_left(self.keys, start + letters[-1] + LAST_CHARACTER, position + 1)
        return letters

    def starting_with(self, start: str) -> Positions:
        end = bisect_left(self.keys, start + LAST_CHARACTER)
        return np.arange(bisect_left(self.keys, start), end)

    def containing(self, piece: str, count: int, languages: int | None = None) -> list[int]:
        """The positions of the shortest words that have this piece, of any or these languages."""
        pairs = np.bitwise_or.reduce(_pair_bits(piece))
        likely = np.flatnonzero(self._pairs & pairs == pairs)
        positions = self.shortest(likely, MAX_COMPARED, languages)
        return list(islice((each for each in positions if piece in self.keys[each]), count))

    def with_letters_of(self, key: str, edits: int) -> Positions:
        """The positions of all the words within so many edits of this one, among others."""
        letters = np.bitwise_or.reduce(_letter_bits(key))
        near = np.flatnonzero(np.bitwise_count(self._letters ^ letters) <= 2 * edits)
        lacking = np.bitwise_count(letters & ~self._letters[near])
        added = np.bitwise_count(self._letters[near] & ~letters)
        has_length = abs(self.lengths[near] - len(key)) <= edits
        positions: Positions = near[(lacking <= edits) & (added <= edits) & has_length]
        return positions

    def shortest(self, positions: Positions, count: int, languages: int | None = None) -> list[int]:
        """The shortest of these words, or of those of them that are in one of these languages."""
        if languages is not None:
            positions = positions[(self.languages[positions] & languages) > 0]
        order = np.argsort(self.lengths[positions], kind="stable")
        shortest: list[int] = positions[order[:count]].tolist()
        return shortest


def _merge(groups: dict[str, set[str]], bits_by_word: dict[str, int]) -> None:
    """Moves the words out of their groups, which are named for their languages."""
    for languages, words in groups.items():
        bits = language_bits(languages.split())
        if languages == "english":
            bits |= ONLY_ENGLISH_BIT
        for word in words:
            bits_by_word[word] = bits_by_word.get(word, 0) | bits
    groups.clear()


def _letter_bits(text: str) -> NDArray[np.uint32]:
    """One of 32 bits for each letter of a text, and none for a line break."""
    codes = code_points(text)
    bits: NDArray[np.uint32] = np.left_shift(np.uint32(1), codes & 31)
    bits[codes == ord("\n")] = 0
    return bits


def _pair_bits(text: str) -> NDArray[np.uint64]:
    """One of 64 bits for each letter of a text, by a hash of it and the one before it."""
    codes = code_points("\n" + text)
    hashes = (codes[:-1] * 31 + codes[1:]) * np.uint32(2654435761) >> 26
    bits: NDArray[np.uint64] = np.left_shift(np.uint64(1), hashes)
    is_break = codes == ord("\n")
    bits[is_break[:-1] | is_break[1:]] = 0
    return bits
