"""A first column with few values. They may name groups of rows, or only mark their own."""

import re
from collections.abc import Sequence
from itertools import pairwise

from builder.knowledge.datatables.inference.figures import is_word

GROUP_NAME = re.compile(
    r"(?i)(?:team|group|region|area|division|department|dept|category|section|class|country|state"
    r"|province|continent|branch|gruppe|abteilung|kategorie|部门|部門|地区|区域|大区|省份|类别|分类"
    r"|大类|班级|小组|组别)(?: name|名称)?|row labels|行标签"
)
FLAG_NAME = re.compile(
    r"(?i)\b(?:flag|mark|tag|note|remark|comment|status|vip|priority)s?\b|\?|备注|标记|状态|是否"
)


def filled_down(name: str, cells: Sequence[str]) -> list[str] | None:
    """A column with each name in the empty cells under it. None if they cannot be groups' names."""
    names = [cell for cell in cells if cell]
    is_sparse = 1 < len(names) <= len(cells) * 0.6
    if (
        not is_sparse
        or FLAG_NAME.search(name)
        or not cells[0]
        or len(set(names)) < len(names)
        or not all(map(is_word, names))
    ):
        return None
    result: list[str] = []
    for cell in cells:
        result.append(cell or result[-1])
    return result


def are_evident(name: str, names: Sequence[str], items: Sequence[str], breaks: set[int]) -> bool:
    """Whether a table shows that its names are of groups. `items` is the column beside them.

    The column's name says so, each group follows one of the `breaks` (a subtotal or a gap), or the
    items start anew in each.
    """
    starts = [index for index, name in enumerate(names) if name]
    if GROUP_NAME.fullmatch(name) or breaks - {0} == set(starts[1:]):
        return True
    groups = [items[start:stop] for start, stop in pairwise([*starts, len(names)])]
    return len({tuple(group[:2]) for group in groups}) == 1 and all(
        len(set(group)) == len(group) for group in groups
    )
