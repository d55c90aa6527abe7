"""Checks from a CSV file, and results as one."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.gpts.checks import Check
from builder.knowledge.readers import delimited
from builder.lib import text
from runs.checks.forms import CheckForm
from runs.checks.models import Comparison

MAX_BYTES = 5 * 2**20
# By a field of `CheckForm`, the headings that its column may have.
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
# The headings of columns that are ignored.
NOTES = ("", "id", "no", "#", "note", "notes", "remark", "remarks", "comment", "编号", "备注")


def read(data: bytes) -> list[Check]:
    """A check for each row of a CSV file. Raises a ValidationError that names the wrong rows."""
    if len(data) > MAX_BYTES:
        message = _("The file is over the limit of %(megabytes)s MB.")
        raise ValidationError(message % {"megabytes": MAX_BYTES // 2**20})
    try:
        rows = delimited.rows(text.decode(data)[0])
    except ValueError:
        raise ValidationError(
            _("That is not a CSV file. Save the sheet as CSV, in UTF-8.")
        ) from None
    header = next((row.cells for row in rows if "ask" in map(_field, row.cells)), None)
    if not header:
        raise ValidationError(_("The file needs a header with a column “question”."))
    _check_header(header)
    checks = []
    faults = []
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


def result_rows(comparison: Comparison) -> Iterator[list[object]]:
    """A header, and a row for each trial that is graded."""
    yield ["architecture", "model", "question", "passed", "why", "answer", "tokens", "seconds"]
    for trial in comparison.trials.filter(failures__isnull=False).select_related("run__answer"):
        spec = comparison.variants[trial.variant]
        yield [
            spec.architecture.kind,
            spec.model,
            comparison.checks[trial.number].ask,
            int(not trial.failures),
            " ".join(trial.failures or []),
            trial.run.answer.text if trial.run else "",
            trial.tokens,
            round(trial.seconds, 2),
        ]


def write(rows: Iterable[Iterable[object]]) -> str:
    output = io.StringIO()
    csv.writer(output).writerows(map(_as_text, row) for row in rows)
    # Without the mark, Excel reads Chinese as Latin.
    return "\ufeff" + output.getvalue()


def _check_header(header: list[str]) -> None:
    for name in header:
        if not _field(name) and name.casefold() not in NOTES:
            known = ", ".join(["question", *list(COLUMNS)[1:], "notes"])
            message = _("The column “%(name)s” is not one of: %(known)s.")
            raise ValidationError(message % {"name": name, "known": known})


def _as_text(cell: object) -> object:
    """A cell that no spreadsheet will run as a formula."""
    if isinstance(cell, str) and re.match(r"\s*[-=+@＝＋－＠]|[\t\r]", cell):
        return f"'{cell}"
    return cell


def _field(name: str) -> str | None:
    return FIELDS.get(re.sub(r"[\s\d_]+$", "", name.casefold()))


def _values(header: list[str], cells: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, cell in zip(header, cells, strict=False):
        field = _field(name)
        if field:
            lines = cell if field in ("ask", "judge") else cell.replace(" | ", "\n")
            values[field] = f"{values.get(field, '')}\n{lines}"
    return values
