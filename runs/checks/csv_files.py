"""Checks from a CSV file and as one, and a comparison's results as one."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import count, islice

from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.utils.translation import gettext as _

from builder.gpts.checks import Check
from builder.knowledge.readers.delimited import SEPARATOR_LINE, SEPARATORS
from builder.lib import text
from builder.lib.unicode_forms import normalize
from runs.checks import lines
from runs.checks.forms import PROSE_FIELDS, CheckForm, as_texts
from runs.checks.models import Comparison

MAX_BYTES = 5 * 2**20
# By a field of `CheckForm`, the headings that its column may have. A download has the first.
COLUMNS = {
    "ask": "question ask questions 问题",
    "answer": "answer 答案 正确答案 参考答案",
    "contains": "contains contain 包含",
    "lacks": "lacks 不包含",
    "calls": "calls call 调用",
    "cites": "cites cite 引用",
    "judge": "judge criterion 评判",
    "replies": "replies reply 回复",
    "before": "before 之前的对话",
}
HEADINGS = [names.split()[0] for names in COLUMNS.values()]
FIELDS = {name: field for field, names in COLUMNS.items() for name in names.split()}
# The headings of columns that are ignored.
NOTES = (
    *("", "id", "no", "no.", "#", "note", "notes", "remark", "remarks", "comment"),
    *("编号", "序号", "备注"),
)
# The header is sought among this many rows, as a title may stand above it.
HEADER_ROWS = 50
# What a spreadsheet would run as a formula, with any apostrophes that keep it from doing so.
FORMULA = re.compile(r"'*(?:\s*[-=+@＝＋－＠]|[\t\r])")
QUOTED_OR_BAR = re.compile(rf'(?<!\w)"(?:[^"\\\n]|\\.){{0,10000}}"|{lines.BAR.pattern}')


def read(data: bytes, tool_names: Collection[str] = ()) -> list[Check]:
    """A check for each row of a CSV file. Raises a ValidationError that names the wrong rows."""
    rows = enumerate(_table(data), 1)
    header = next((cells for _number, cells in rows if _is_header(cells)), None)
    if not header:
        raise ValidationError(
            _("The file needs a header with a column “question”, and one such as “answer”.")
        )
    _check_header(header)
    checks = []
    faults = []
    for number, cells in rows:
        if not any(cells) or cells == header:
            continue
        form = CheckForm(_values(header, cells), tool_names)
        if any(cells[len(header) :]):
            faults.append(_("Row %(number)d has more cells than the header.") % {"number": number})
        elif form.is_valid():
            checks.append(form.check)
        else:
            faults.append(_("Row %(number)d: %(why)s") % {"number": number, "why": _why(form)})
    if faults:
        raise ValidationError([_("No check was added."), *faults[:10]])
    if not checks:
        raise ValidationError(_("There are no rows under the header."))
    return checks


def check_rows(checks: list[Check]) -> Iterator[list[str]]:
    """A header and a row for each check, which `read` takes back."""
    yield HEADINGS
    for check in checks:
        texts = as_texts(check)
        yield [texts[field] for field in COLUMNS]


def result_rows(comparison: Comparison) -> Iterator[list[object]]:
    """A header, and a row for each trial that is graded."""
    yield ["architecture", "model", "question", "passed", "why", "answer", "tokens", "seconds"]
    for trial in comparison.trials.filter(failures__isnull=False).select_related("run__answer"):
        spec = comparison.variants[trial.variant]
        yield [
            spec.architecture.kind,
            spec.model,
            comparison.checks[trial.number].ask,
            int(not trial.failures) if trial.has_verdict else "",
            " ".join(trial.failures or []),
            trial.run.answer.text if trial.run else "",
            trial.tokens,
            round(trial.seconds, 2),
        ]


def download(name: str, rows: Iterable[Iterable[object]]) -> HttpResponse:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HttpResponse(write(rows), content_type="text/csv; charset=utf-8", headers=headers)


def write(rows: Iterable[Iterable[object]]) -> str:
    output = io.StringIO()
    csv.writer(output).writerows(map(_as_text, row) for row in rows)
    # Without the mark, Excel reads Chinese as Latin.
    return "\ufeff" + output.getvalue()


def _table(data: bytes) -> Iterator[list[str]]:
    """The file's rows, cut by the separator that gives it the best header."""
    if len(data) > MAX_BYTES:
        message = _("The file is over the limit of %(megabytes)s MB.")
        raise ValidationError(message % {"megabytes": MAX_BYTES // 2**20})
    try:
        content = text.storable(text.decode(data)[0])
    except ValueError:
        raise ValidationError(
            _("That is not a CSV file. Save the sheet as CSV, in UTF-8.")
        ) from None
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    declaration = SEPARATOR_LINE.match(content)
    if declaration:
        return _rows(content[declaration.end() :], declaration[1])
    return _rows(content, max(SEPARATORS, key=lambda candidate: _fit(content, candidate)))


def _fit(content: str, separator: str) -> tuple[int, int]:
    """How many known columns, and how many in all, a separator finds in the header."""
    with suppress(ValidationError):
        for cells in islice(_rows(content, separator), HEADER_ROWS):
            if _is_header(cells):
                return sum(1 for cell in cells if _field(cell)), len(cells)
    return 0, 0


def _rows(content: str, separator: str) -> Iterator[list[str]]:
    """The rows, with the line breaks inside their cells."""
    source = io.StringIO(content)
    for number in count(1):
        start = source.tell()
        if start == len(content):
            return
        try:
            row = _next_row(iter(source.readline, ""), separator, strict=True)
        except csv.Error:
            source.seek(start)
            line = source.readline()
            # Read on, an open quotation mark would swallow the rows after it.
            if line.count('"') % 2:
                message = _("Row %(number)d has a quotation mark that is not closed.")
                raise ValidationError(message % {"number": number}) from None
            row = _next_row([line], separator, strict=False)
        yield [cell.strip() for cell in row]


def _next_row(source: Iterable[str], separator: str, strict: bool) -> list[str]:
    return next(csv.reader(source, delimiter=separator, skipinitialspace=True, strict=strict), [])


def _is_header(cells: list[str]) -> bool:
    """Whether a row names the question's column, and is no title such as "Questions"."""
    return "ask" in map(_field, cells) and sum(map(bool, cells)) > 1


def _check_header(header: list[str]) -> None:
    for name in header:
        if not _field(name) and name.casefold() not in NOTES:
            known = ", ".join([*HEADINGS, "notes"])
            message = _("The column “%(name)s” is not one of: %(known)s.")
            raise ValidationError(message % {"name": name, "known": known})


def _why(form: CheckForm) -> str:
    field, errors = next(iter(form.errors.items()))
    if field in form.fields:
        return f"{form[field].label}: {errors[0]}"
    return str(errors[0])


def _as_text(cell: object) -> object:
    """A cell that no spreadsheet will run as a formula."""
    if isinstance(cell, str) and FORMULA.match(cell):
        return f"'{cell}"
    return cell


def _field(name: str) -> str | None:
    return FIELDS.get(normalize("NFKC", name[:100]).casefold().rstrip(" \n_0123456789"))


def _values(header: list[str], cells: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for name, cell in zip(header, cells, strict=False):
        field = _field(name)
        if not field:
            continue
        if FORMULA.match(cell):
            cell = cell.removeprefix("'")
        if field not in (*PROSE_FIELDS, "before"):
            cell = QUOTED_OR_BAR.sub(_bar_as_line_break, cell)
        values[field] = f"{values.get(field, '')}\n{cell}"
    return values


def _bar_as_line_break(match: re.Match[str]) -> str:
    return match[0] if match[0].startswith('"') else "\n"
