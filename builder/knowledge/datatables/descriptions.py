"""Tells a model of tables, in as much detail as there is room for."""

import textwrap
from collections.abc import Callable, Collection, Iterable, Sequence

from builder.knowledge.datatables.catalog import CatalogTable, TableCatalog, TableFile
from builder.knowledge.datatables.summaries import ColumnSummary
from builder.knowledge.datatables.tokens import literal, quoted_name
from builder.knowledge.datatables.types import ColumnType
from builder.lib.text import tokens

# Leaves room for the words that say what was left out.
RESERVE_TOKENS = 40
MAX_REPEATED_LENGTH = 200
# A note with these words is about one column, but bears on the sums of the others.
ON_ALL_SUMS = "Do not sum"


def of_catalog(catalog: TableCatalog, room: int) -> str:
    """Every table, within this many tokens. What the asker attached gets its detail first."""
    files = sorted(catalog.files, key=lambda file: not file.is_attached)
    tables = [table for file in files for table in file.tables]
    unready = _within([unready_line(file) for file in files if not file.tables], room // 5)
    room -= sum(map(tokens, unready)) + RESERVE_TOKENS
    texts = _within(map(heading, tables), room)
    spare = room - sum(map(tokens, texts))
    if len(texts) < len(tables):
        # The attached tables, which come first, still get half of the room for their columns.
        texts = _within(texts, room // 2)
        spare = room - sum(map(tokens, texts))
    detailed_count = 0
    describers: list[Callable[[CatalogTable], str]] = [_with_column_names, in_full]
    for describe in describers:
        for position, text in enumerate(texts):
            # No column takes less than a token, so a wide table need not be written out to tell.
            if len(tables[position].summary.columns) > spare + tokens(text):
                continue
            longer = describe(tables[position])
            growth = tokens(longer) - tokens(text)
            if growth <= spare:
                texts[position] = longer
                spare -= growth
                if describe is in_full:
                    detailed_count += 1
    lines = [*texts, *unready]
    if len(texts) < len(tables):
        lines.append(
            f"There are {len(tables) - len(texts)} more tables. The query SHOW TABLES LIKE "
            "'%word%' finds them by their names and columns."
        )
    if detailed_count < len(tables):
        lines.append('The query DESCRIBE "table" gives the columns, values and notes of a table.')
    return "\n".join(filter(None, lines))


def unready_line(file: TableFile) -> str:
    if file.is_unread:
        return (
            f"The file {literal(file.name)} is still being read. The query DESCRIBE "
            f"{quoted_name(file.stem)} waits for it, and gives its tables."
        )
    if file.has_failed:
        return f"The tables of the file {literal(file.name)} could not be read."
    return ""


def heading(table: CatalogTable) -> str:
    """One line with a table's name, its size and its place."""
    summary = table.summary
    facts = [f"{summary.row_count} rows", f"file {literal(table.file_name)}"]
    if summary.sheet:
        facts.append(f"sheet {literal(summary.sheet)}")
    if summary.title:
        facts.append(f"titled {literal(summary.title)}")
    return f"Table {quoted_name(table.name)} ({', '.join(facts)})"


def in_full(table: CatalogTable) -> str:
    return "\n".join([heading(table), *_notes(table), *map(_column_line, table.summary.columns)])


def of_table(table: CatalogTable, room: int, word: str = "") -> str:
    """One table within this many tokens, with the columns that have this word in their names."""
    columns = [column for column in table.summary.columns if word.lower() in column.name.lower()]
    head = [heading(table), *_notes(table)]
    room -= sum(map(tokens, head)) + RESERVE_TOKENS
    lines = _within(map(_column_line, columns), room)
    if len(lines) == len(columns):
        return "\n".join([*head, *lines])
    names = _within((f"{quoted_name(column.name)}," for column in columns), room)
    rest = (
        f"That is {len(names)} of {len(columns)} columns. DESCRIBE {quoted_name(table.name)} "
        "LIKE '%word%' gives those with a word in their names, in full."
    )
    return "\n".join([*head, " ".join(names), rest])


def headings(tables: Sequence[CatalogTable], room: int) -> list[str]:
    """The headings of the first tables, as many as fit."""
    return _within(map(heading, tables), room - RESERVE_TOKENS)


def notes_on_result(table: CatalogTable, named: Collection[str], room: int) -> str:
    """The notes that bear on a query which names these columns, within this many tokens."""
    columns = [column.name for column in table.summary.columns]
    of_named, of_all = [], []
    for note in table.summary.notes:
        subject = note.partition(":")[0]
        if any(f'"{name}"' in note for name in named):
            of_named.append(note)
        elif ON_ALL_SUMS in note or not any(f'"{name}"' in subject for name in columns):
            of_all.append(note)
    notes = [
        textwrap.shorten(note, MAX_REPEATED_LENGTH, placeholder=" …") for note in of_all + of_named
    ]
    if not notes:
        return ""
    name = quoted_name(table.name)
    kept = _within(notes, room) or notes[:1]
    if len(kept) < len(notes):
        kept.append(f"DESCRIBE {name} gives more notes.")
    return f"Notes on {name}: {' '.join(kept)}"


def _with_column_names(table: CatalogTable) -> str:
    names = ", ".join(quoted_name(column.name) for column in table.summary.columns)
    return f"{heading(table)}: {names}"


def _notes(table: CatalogTable) -> list[str]:
    return [f"Note: {' '.join(note.split())}" for note in table.summary.notes]


def _column_line(column: ColumnSummary) -> str:
    line = f"- {quoted_name(column.name)} {column.type}"
    if column.unit == "%":
        line += " in % (12% is 12)"
    elif column.unit:
        line += f" in {' '.join(column.unit.split())}"
    values = list(map(literal, column.values))
    if not values:
        return f"{line}, empty"
    if column.type != ColumnType.TEXT:
        line += f", {' to '.join(values)}"
    elif column.has_all_values:
        line += f", one of {', '.join(values)}"
    else:
        line += f", such as {', '.join(values)}"
    if column.empty_count:
        line += f"; {column.empty_count} NULL"
    return line


def _within(texts: Iterable[str], room: int) -> list[str]:
    """The first of these texts, as many as fit in this many tokens."""
    kept = []
    for text in texts:
        room -= tokens(text)
        if room < 0:
            break
        kept.append(text)
    return kept
