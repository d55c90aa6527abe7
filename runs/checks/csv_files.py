"""Checks from a CSV file, and results as one."""

import csv
import io
import re
from collections.abc import Iterable

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.gpts.checks import Check
from builder.knowledge.readers import delimited
from builder.lib import text
from runs.checks.forms import CheckForm

MAX_BYTES = 5 * 2**20
COLUMNS = {
    "ask": "ask question 问题",
    "contains": "contains contain 包含",
    "lacks": "lacks 不包含",
    "calls": "calls call 调用",
    "cites": "cites cite 引用",
    "judge": "judge criterion 评判",
    "replies": "replies reply 回复",
}
FIELDS = {name: field for field, names in COLUMNS.items() for name in names.split()}
NOTES = ("", "id", "no", "#", "note", "notes", "remark", "remarks", "comment", "编号", "备注")


def read(data: bytes) -> list[Check]:
    """All of its rows, or an error that names those that are wrong."""
    if len(data) > MAX_BYTES:
        raise ValidationError(_("The file is over the limit of 5 MB."))
    try:
        rows = delimited.rows(text.decode(data)[0])
    except ValueError:
        raise ValidationError(
            _("That is not a CSV file. Save the sheet as CSV, in UTF-8.")
        ) from None
    header = next((row.cells for row in rows if "ask" in map(_field, row.cells)), None)
    if not header:
        raise ValidationError(_("The file needs a header with a column “question”."))
    if unknown := [name for name in header if not _field(name) and name.casefold() not in NOTES]:
        message = _("The column “%(name)s” is not one of: %(known)s.")
        raise ValidationError(
            message
            % {"name": unknown[0], "known": ", ".join(["question", *list(COLUMNS)[1:], "notes"])}
        )
    checks, faults = [], []
    for number, cells in (row for row in rows if any(row.cells)):
        form = CheckForm(_values(header, cells))
        if any(cells[len(header) :]):
            faults.append(_("Row %(number)d has more cells than the header.") % {"number": number})
        elif form.is_valid():
            checks.append(form.check)
        else:
            why = next(iter(form.errors.values()))[0]
            faults.append(_("Row %(number)d: %(why)s") % {"number": number, "why": why})
    if faults or not checks:
        raise ValidationError(faults[:10] or _("There are no rows under the header."))
    return checks


def write(rows: Iterable[Iterable[object]]) -> str:
    # Without the mark, Excel reads Chinese as Latin.
    output = io.StringIO()
    csv.writer(output).writerows(map(_as_text, row) for row in rows)
    return "\ufeff" + output.getvalue()


def _as_text(cell: object) -> object:
    """A spreadsheet would run what starts like a formula."""
    return (
        f"'{cell}"
        if isinstance(cell, str) and re.match(r"\s*[-=+@＝＋－＠]|[\t\r]", cell)
        else cell
    )


def _field(name: str) -> str | None:
    return FIELDS.get(re.sub(r"[\s\d_]+$", "", name.casefold()))


def _values(header: list[str], cells: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, cell in zip(header, cells, strict=False):
        if field := _field(name):
            lines = cell if field in ("ask", "judge") else cell.replace(" | ", "\n")
            values[field] = f"{values.get(field, '')}\n{lines}"
    return values
