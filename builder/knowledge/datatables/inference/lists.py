"""Finds the heading of a table with one column, where no other column can show it."""

import re
from collections.abc import Sequence

from builder.knowledge.datatables.inference import headers
from builder.knowledge.datatables.inference.figures import (
    SAMPLE_ROWS,
    follows_gap,
    is_figure,
    is_word,
    text_of,
)
from builder.knowledge.table_detection import TableRow

COLUMN_NAME = re.compile(
    r"(?i)(?:[^\W\d]+[ _])?(?:names?|e-?mails?|ids?)|(?:first|last|sur|user|full|file)name"
    r"|(?:title|item|product|customer|client|employee|student|member|guest|user|compan(?:y|ie)"
    r"|cit(?:y|ie)|countr(?:y|ie)|region|address|url|code|keyword|tag|categor(?:y|ie)|status|task"
    r"|question|answer|comment|description|department|attendee|participant|supplier)s?"
    r"|.{0,4}(?:姓名|名[称稱字])|城市|国家|地区|部门|客户|[产商]品|项目|员工|学生|问题|标题|地址|邮箱"
)
# With fewer different items than this share, a heading would come again if it were one.
MIN_DISTINCT_SHARE = 0.7


def header_of(rows: Sequence[TableRow]) -> range:
    """The index of a list's heading, with its title before it. Empty at its first item if none."""
    gaps = [i for i in range(1, min(len(rows), 5) - 1) if follows_gap(rows[i], rows[i - 1])]
    start = gaps[0] if gaps and not follows_gap(rows[gaps[0] + 1], rows[gaps[0]]) else 0
    if _is_title(rows, start):
        return range(start + 1, start + 2)
    has_header = headers.height(rows, start) > 0
    if start and not is_column_name(rows[start]):
        # An empty line may stand between a heading and its list.
        first, *rest = map(text_of, rows[start : start + SAMPLE_ROWS])
        is_item = not has_header or may_be_item(first, rest)
        is_over_figures = is_figure(first) and is_word(text_of(rows[start - 1]))
        if is_item and (is_column_name(rows[start - 1]) or is_over_figures):
            return range(start - 1, start)
    return range(start, start + has_header)


def is_column_name(row: TableRow) -> bool:
    return bool(COLUMN_NAME.fullmatch(text_of(row)))


def may_be_item(name: str, items: Sequence[str]) -> bool:
    """Whether the heading of a list is not named as columns are, and is written as its items."""
    if COLUMN_NAME.fullmatch(name) or len(set(items)) < len(items) * MIN_DISTINCT_SHARE:
        return False
    sample = items[:SAMPLE_ROWS]
    return sum(_style(text) == _style(name) for text in sample) > len(sample) / 4


def _is_title(rows: Sequence[TableRow], index: int) -> bool:
    """Whether a row is followed by a heading, as "Staff 2025" is by "Name"."""
    if len(rows) < index + 3 or is_column_name(rows[index]):
        return False
    title, name, *items = map(text_of, rows[index : index + SAMPLE_ROWS])
    if COLUMN_NAME.fullmatch(name):
        # In a list of fields, "Name" is an item.
        return not any(map(COLUMN_NAME.fullmatch, items))
    is_over_figures = len(items) > 1 and all(map(is_figure, items))
    return is_over_figures and is_word(name) and name[0].isupper() and len(title) > len(name)


def _style(text: str) -> tuple[bool, ...]:
    has_digit = any(map(str.isdigit, text))
    is_long = len(text.split()) > 3 or text.endswith(("。", "？", "?"))
    return is_figure(text), has_digit, "@" in text, text.isupper(), text.islower(), is_long
