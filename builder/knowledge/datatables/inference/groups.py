"""A first column with few values. They may name groups of rows, or only mark their own."""

from collections.abc import Sequence
from itertools import pairwise

from builder.knowledge.datatables.inference.figures import is_word


def filled_down(cells: Sequence[str]) -> list[str] | None:
    """A column with each name in the empty cells under it. None if they cannot be groups' names."""
    names = [cell for cell in cells if cell]
    is_sparse = 1 < len(names) <= len(cells) * 0.6
    if (
        not is_sparse
        or not cells[0]
        or len(set(names)) < len(names)
        or not all(map(is_word, names))
    ):
        return None
    result: list[str] = []
    for cell in cells:
        result.append(cell or result[-1])
    return result


def are_evident(names: Sequence[str], items: Sequence[str], breaks: set[int]) -> bool:
    """Whether a table shows that its names are of groups. `items` is the column beside them.

    Each group follows one of the `breaks`, a subtotal or a gap, or the items start anew in each.
    """
    starts = [index for index, name in enumerate(names) if name]
    if breaks - {0} == set(starts[1:]):
        return True
    groups = [items[start:stop] for start, stop in pairwise([*starts, len(names)])]
    return len({tuple(group[:2]) for group in groups}) == 1 and all(
        len(set(group)) == len(group) for group in groups
    )
