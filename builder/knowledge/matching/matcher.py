"""Brings together the ways in which a word of a query may be written in the files."""

from builder.knowledge.matching.compounds import compounds_with, parts_of
from builder.knowledge.matching.inflections import FOREIGN_BITS, GUESS_WEIGHT, inflections
from builder.knowledge.matching.languages import languages_of
from builder.knowledge.matching.spelling import corrections
from builder.knowledge.matching.vocabulary import LANGUAGE_BITS, ONLY_ENGLISH_BIT, Vocabulary
from builder.knowledge.matching.words import fold

# For a word that differs in a letter such as ø or ı, which terms keep.
ACCENT_WEIGHT = 0.9


class WordMatcher:
    """Finds the words of a vocabulary that count as those of one query."""

    def __init__(self, vocabulary: Vocabulary, query_words: list[str]) -> None:
        self._vocabulary = vocabulary
        self._keys = set(map(fold, query_words))
        self._may_be_foreign = languages_of(set(query_words)) != ["english"]

    def forms(self, word: str) -> dict[str, float]:
        """A word's other forms and its compounds, with their weights, the likeliest first."""
        vocabulary = self._vocabulary
        found = {vocabulary.words[place]: ACCENT_WEIGHT for place in vocabulary.spelled(fold(word))}
        if not self._may_be_foreign and vocabulary.languages_of(word) & ONLY_ENGLISH_BIT:
            return found
        guessed = inflections(vocabulary, word, self._may_be_foreign)
        add_forms(guessed, compounds_with(vocabulary, word, self._keys, self._may_be_foreign))
        add_forms(found, self._without_english(word, guessed))
        return found

    def parts(self, word: str) -> list[str]:
        """The words that a compound is made of, or none if it is no compound."""
        parts = parts_of(self._vocabulary, word, self._may_be_foreign)
        if all(self._are_english(word, part) for part in parts):
            return []
        return parts

    def is_known(self, word: str, forms: dict[str, float]) -> bool:
        """Whether the files have a word, or one of its forms that is more than a guess."""
        is_held = bool(self._vocabulary.spelled(fold(word)))
        return is_held or max(forms.values(), default=0) > GUESS_WEIGHT

    def meant(self, word: str) -> dict[str, float]:
        """The words that a mistyped one may stand for, and their forms."""
        found = corrections(self._vocabulary, word)
        for meant, weight in list(found.items()):
            forms = inflections(self._vocabulary, meant, may_guess=False)
            add_forms(found, self._without_english(meant, forms), weight)
        return found

    def _without_english(self, word: str, forms: dict[str, float]) -> dict[str, float]:
        return {form: weight for form, weight in forms.items() if not self._are_english(word, form)}

    def _are_english(self, word: str, other: str) -> bool:
        """Whether two words are English, though a file in another language may have them too.

        One French name in an English file must not make "date" a form of "data".
        """
        if not (word + other).isascii():
            return False
        held_in = self._vocabulary.languages_of(other)
        if not self._may_be_foreign:
            return bool(held_in & LANGUAGE_BITS["english"])
        if self._vocabulary.all_languages & FOREIGN_BITS:
            held_in &= self._vocabulary.languages_of(word)
        return bool(held_in & ONLY_ENGLISH_BIT)


def add_forms(forms: dict[str, float], more: dict[str, float], factor: float = 1) -> None:
    """Adds weighted forms to others. A form that is in both keeps its higher weight."""
    for form, weight in more.items():
        forms[form] = max(forms.get(form, 0), weight * factor)
