"""The tables of a set of documents, under the names that a query calls them by."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count

from builder.knowledge import identity
from builder.knowledge.datatables.readings import is_spreadsheet
from builder.knowledge.datatables.summaries import TableSummary
from builder.knowledge.models import Document, TableReading

MAX_NAME_LENGTH = 120


@dataclass(frozen=True)
class CatalogTable:
    name: str
    summary: TableSummary
    document_id: str
    file_name: str
    # Where its blocks are.
    reading_id: int
    epoch: int
    position: int


@dataclass
class TableFile:
    """A spreadsheet, and its tables if they have been read."""

    document_id: str
    content_id: int
    name: str
    size: int
    is_attached: bool
    is_unread: bool
    has_failed: bool
    # The name of its table if it has one, and the start of their names if it has several.
    stem: str = ""
    tables: list[CatalogTable] = field(default_factory=list)


class TableCatalog:
    """The spreadsheets among a GPT's knowledge and a conversation's attachments.

    Names are given in order, knowledge first, so a new attachment renames no earlier table.
    """

    def __init__(self, knowledge_ids: Sequence[str], attached_ids: Sequence[str]) -> None:
        self.files: list[TableFile] = []
        self._by_name: dict[str, CatalogTable] = {}
        self._taken: set[str] = set()
        attached = {pk: position for position, pk in enumerate(attached_ids, 1)}
        documents = Document.objects.filter(
            is_spreadsheet("content__"), pk__in=[*knowledge_ids, *attached_ids]
        ).select_related("content__table_reading")

        def order(document: Document) -> tuple[object, ...]:
            # Beside orders.xlsx, orders.csv is still "orders".
            is_workbook = document.content.suffix not in (".csv", ".tsv")
            return attached.get(document.pk, 0), is_workbook, document.created_at, document.pk

        for document in sorted(documents, key=order):
            self._add(document, is_attached=document.pk in attached)

    @property
    def tables(self) -> list[CatalogTable]:
        return list(self._by_name.values())

    def find(self, names: Collection[str]) -> dict[str, CatalogTable]:
        """The table that each of these names stands for, if it stands for just one.

        Besides its own name, a table has its file's and its sheet's, with any punctuation.
        """
        by_alias: dict[str, list[CatalogTable]] = {}
        for file in self.files:
            for table in file.tables:
                for alias in _aliases(file, table):
                    by_alias.setdefault(alias, []).append(table)
        found = {}
        for name in names:
            similar = by_alias.get(loose(name), [])
            if name.lower() in self._by_name:
                found[name] = self._by_name[name.lower()]
            elif len(similar) == 1:
                found[name] = similar[0]
        return found

    def _add(self, document: Document, is_attached: bool) -> None:
        content = document.content
        reading: TableReading = getattr(content, "table_reading", None) or TableReading()
        is_unread = not reading.tables_epoch
        file = TableFile(
            document_id=document.pk,
            content_id=content.pk,
            name=" ".join(document.name.split()),
            size=content.size,
            is_attached=is_attached,
            is_unread=is_unread and not reading.problem,
            has_failed=is_unread and bool(reading.problem),
        )
        self.files.append(file)
        file.stem = self._take(_stem(file.name))
        summaries = [TableSummary.from_stored(table) for table in reading.tables]
        sheets = Counter(summary.sheet for summary in summaries if not summary.is_totals)
        numbers: Counter[str] = Counter()
        for position, summary in enumerate(summaries):
            if summary.is_totals:
                name = self._take(f"{file.tables[-1].name}_totals")
            else:
                numbers[summary.sheet] += 1
                name = self._table_name(file.stem, summary.sheet, numbers[summary.sheet], sheets)
            place = (reading.pk, reading.tables_epoch, position)
            table = CatalogTable(name, summary, document.pk, file.name, *place)
            file.tables.append(table)
            self._by_name[name.lower()] = table

    def _table_name(self, stem: str, sheet: str, number: int, sheets: Counter[str]) -> str:
        """The name of a sheet's table with this number. `sheets` counts the tables of each."""
        parts = [stem]
        if len(sheets) > 1:
            parts.append(sheet)
        if number > 1:
            parts.append(str(number))
        if len(parts) == 1:
            return stem
        return self._take("_".join(parts))

    def _take(self, wanted: str) -> str:
        """This name, or the first free one that is this name and a number."""
        wanted = " ".join(wanted.split())[:MAX_NAME_LENGTH] or "table"
        if wanted.lower().startswith(("sqlite_", "pragma_")):
            wanted = f"table_{wanted}"
        name = wanted
        numbers = count(2)
        while name.lower() in self._taken:
            name = f"{wanted}_{next(numbers)}"
        self._taken.add(name.lower())
        return name


def loose(name: str) -> str:
    """A name without its letter case and its punctuation."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def _stem(name: str) -> str:
    """A file's name with its folders, which tell 2024/orders.csv from 2025/orders.csv."""
    stem = identity.stem(name)
    if "/" in stem:
        return stem.replace("/", "_")[-MAX_NAME_LENGTH:]
    return stem


def _aliases(file: TableFile, table: CatalogTable) -> set[str]:
    names = [table.name]
    if not table.summary.is_totals:
        sheet = table.summary.sheet
        names += [file.name, file.stem, sheet, f"{file.stem}_{sheet}"]
        short_name = identity.last_part(file.name)
        if short_name != file.name:
            names += [short_name, identity.stem(short_name)]
    return set(map(loose, names)) - {""}
