"""What is quoted of a file for each hit: its passage, and as much of its place as has room."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from builder.knowledge import captions
from builder.knowledge.models import SLOT_SIZE, Passage
from builder.knowledge.search import Hit
from builder.lib.text import tokens

# Stands where text is left out between two passages.
OMISSION = "\n\n[…]\n\n"
# The most of the room that the first hit and the second may take, if their places are long.
BEST_SHARES = (0.5, 0.35)
# How many passages on each side of a hit can be quoted with it.
REACH = 24
# What a source's number, its page and the breaks around it take.
LABEL_TOKENS = 15


@dataclass
class Quotation:
    """Some passages of one page or section."""

    passages: list[Passage]

    @property
    def ids(self) -> list[int]:
        return sorted(passage.pk for passage in self.passages)

    @property
    def rows(self) -> str:
        """The rows of a spreadsheet that it has, as "7–12" or "7–12, 40"."""
        ranges = []
        for run in self._runs():
            numbers = [number for each in run for number in each.rows.split("–") if number]
            if numbers:
                ranges.append("–".join(dict.fromkeys([numbers[0], numbers[-1]])))
        return ", ".join(ranges)

    def text(self) -> str:
        """Its passages in the file's order, with a piece of a table under its title and units."""
        pieces: list[str] = []
        for run in self._runs():
            caption = captions.caption_of(run[0])
            if caption and not any(caption in piece for piece in pieces):
                pieces.append(caption)
            pieces.append(joined(run))
        return OMISSION.join(pieces)

    def _runs(self) -> list[list[Passage]]:
        """Its passages, grouped into those that follow each other in the file."""
        runs: list[list[Passage]] = []
        for passage in sorted(self.passages, key=lambda passage: passage.pk):
            if runs and runs[-1][-1].pk + 1 == passage.pk:
                runs[-1].append(passage)
            else:
                runs.append([passage])
        return runs


def joined(passages: Sequence[Passage]) -> str:
    """Consecutive passages as one text, in which a table that was cut has its header once."""
    text = ""
    open_header = ""
    for passage in passages:
        header = captions.opening_header(passage.text)
        if header and header == open_header:
            text += passage.text.removeprefix(header)
        else:
            text += f"\n\n{passage.text}"
        open_header = captions.closing_header(passage.text)
    return text.removeprefix("\n\n")


def place_of(passage: Passage) -> int | str:
    """A passage's page or, in a file that has none, its section."""
    return passage.page or passage.heading


def quote(hits: Sequence[Hit], max_tokens: int, closed: Sequence[Hit] = ()) -> list[Quotation]:
    """A quotation for each hit. No passage is in two, and a hit's own passage always has room.

    Those of the hits that are `closed` get only the passages that were found.
    """
    room = QuotationRoom(hits, max_tokens, closed)
    quotations = [Quotation([hit.passage]) for hit in hits]
    for hit, quotation, share in zip(hits, quotations, BEST_SHARES, strict=False):
        room.widen(hit, quotation, int(share * max_tokens))
    for position in range(max((len(hit.others) for hit in hits), default=0)):
        for hit, quotation in zip(hits, quotations, strict=True):
            room.add(quotation, hit.others[position : position + 1], stand_apart=True)
    # With the room that is left, the best hits may yet be whole. So may the next.
    for hit, quotation in zip(hits[: len(BEST_SHARES) + 1], quotations, strict=False):
        room.complete(hit, quotation)
    return quotations


class QuotationRoom:
    """Shares out the tokens of one search, and the passages around its hits."""

    def __init__(self, hits: Sequence[Hit], max_tokens: int, closed: Sequence[Hit]) -> None:
        self._taken_ids = {hit.passage.pk for hit in hits}
        self._left = max_tokens
        for hit in hits:
            self._left -= LABEL_TOKENS + tokens(hit.document.name + hit.passage.heading)
            self._left -= _tokens_apart(hit.passage)
        self._places = {hit.passage.pk: [hit.passage] for hit in closed}

    def add(
        self, quotation: Quotation, passages: Sequence[Passage], stand_apart: bool = False
    ) -> bool:
        """Adds those of the passages that no quotation has, if there is room for them all."""
        free = [passage for passage in passages if passage.pk not in self._taken_ids]
        cost = sum(map(_tokens_apart if stand_apart else _tokens_joined, free))
        if cost > self._left:
            return False
        self._left -= cost
        self._taken_ids.update(passage.pk for passage in free)
        quotation.passages += free
        return True

    def complete(self, hit: Hit, quotation: Quotation, max_tokens: int | None = None) -> bool:
        """Adds the rest of a hit's place, if all of it has room."""
        place = self._place(hit.passage)
        is_long = max_tokens is not None and sum(map(_tokens_joined, place)) > max_tokens
        if is_long or REACH in (hit.passage.pk - place[0].pk, place[-1].pk - hit.passage.pk):
            return False
        return self.add(quotation, place)

    def widen(self, hit: Hit, quotation: Quotation, max_tokens: int) -> None:
        """Adds a hit's whole place or else its other matches, and then its nearest neighbours."""
        if self.complete(hit, quotation, max_tokens):
            return
        for other in hit.others:
            if _size(quotation) + tokens(other.text) <= max_tokens:
                self.add(quotation, [other], stand_apart=True)
        # The rows next to a sheet's row say nothing more about it.
        if hit.passage.rows:
            return
        for neighbour in self._neighbours(hit.passage, quotation):
            is_full = _size(quotation) + tokens(neighbour.text) > max_tokens
            if is_full or not self.add(quotation, [neighbour]):
                return

    def _neighbours(self, passage: Passage, quotation: Quotation) -> Iterator[Passage]:
        """The passages on each side by turns, as far as the next that another hit has."""
        place = {each.pk: each for each in self._place(passage)}
        of_others = self._taken_ids - set(quotation.ids)
        open_sides = [1, -1]
        for distance in range(1, REACH + 1):
            for side in list(open_sides):
                pk = passage.pk + side * distance
                if pk in place and pk not in of_others:
                    yield place[pk]
                else:
                    open_sides.remove(side)

    def _place(self, passage: Passage) -> list[Passage]:
        """The passages of a passage's page or section that are within reach of it, in order."""
        if passage.pk not in self._places:
            first_id = max(passage.pk - REACH, passage.pk - passage.pk % SLOT_SIZE)
            near = Passage.objects.filter(pk__range=(first_id, passage.pk + REACH)).defer("terms")
            alike = {each.pk: each for each in near if place_of(each) == place_of(passage)}
            place = [passage]
            while place[0].pk - 1 in alike:
                place.insert(0, alike[place[0].pk - 1])
            while place[-1].pk + 1 in alike:
                place.append(alike[place[-1].pk + 1])
            self._places[passage.pk] = place
        return self._places[passage.pk]


def _size(quotation: Quotation) -> int:
    return sum(map(_tokens_joined, quotation.passages))


def _tokens_joined(passage: Passage) -> int:
    """What a passage adds to its neighbour."""
    return tokens(passage.text.removeprefix(captions.opening_header(passage.text))) + 1


def _tokens_apart(passage: Passage) -> int:
    """The most that a passage takes where it stands alone."""
    if captions.opens_with_table(passage.text):
        return tokens(passage.text + OMISSION) + captions.MAX_CAPTION_TOKENS
    return tokens(passage.text + OMISSION)
