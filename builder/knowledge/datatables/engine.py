"""Runs one query over stored tables, by way of `engine_process`.

Each query has a new process, which is sent only the columns that the query names. So no worker
keeps a copy of any table, and a query can meet no data but its own.
"""

import asyncio
import base64
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing
from dataclasses import asdict, dataclass

from builder.accounts.models import Asker
from builder.knowledge.datatables import dialect
from builder.knowledge.datatables.blocks import ROWS_PER_BLOCK
from builder.knowledge.datatables.catalog import CatalogTable, TableCatalog
from builder.knowledge.datatables.refusals import QueryRefused
from builder.knowledge.datatables.tokens import SqlTokens
from builder.knowledge.models import ColumnBlock
from builder.lib import database
from builder.lib.child_process import ChildMessage, ChildProcess
from builder.lib.text import storable

QUERIES_AT_ONCE = 2
# From the start of its process, so loading counts too.
MAX_SECONDS = 10
MAX_WAIT_SECONDS = 30
# The most that one query may load: each table's rows times the columns that are named.
MAX_CELLS = 10_000_000

_slots = threading.Semaphore(QUERIES_AT_ONCE)
# Those with a query that has a slot, or waits for one.
_askers: set[Asker] = set()
_askers_lock = threading.Lock()


@dataclass(frozen=True)
class QueryResult:
    # The tables that the query read.
    tables: list[CatalogTable]
    # By the name of each, the columns that the query named.
    columns: dict[str, list[str]]
    header: list[str]
    rows: list[list[str]]
    has_more_rows: bool
    has_cut_cells: bool
    # What may have gone other than the model meant. They can quote cells.
    hints: list[str]


async def run(sql: str, catalog: TableCatalog, max_characters: int, asker: Asker) -> QueryResult:
    """The result of a query, once it is its turn. Raises QueryRefused."""
    is_over = threading.Event()
    async with _turn_of(asker), _slot():
        try:
            return await database.in_thread(lambda: _execute(sql, catalog, max_characters, is_over))
        finally:
            is_over.set()


@asynccontextmanager
async def _turn_of(asker: Asker) -> AsyncIterator[None]:
    """Lets an asker's queries through one by one, so that no asker holds every slot."""
    # A waiting query holds no thread, as chats need those.
    while not _take_turn(asker):
        await asyncio.sleep(0.02)
    try:
        yield
    finally:
        _askers.remove(asker)


def _take_turn(asker: Asker) -> bool:
    with _askers_lock:
        is_free = asker not in _askers
        if is_free:
            _askers.add(asker)
        return is_free


@asynccontextmanager
async def _slot() -> AsyncIterator[None]:
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    while not _slots.acquire(blocking=False):
        if time.monotonic() > deadline:
            raise QueryRefused("The server is busy with other queries. Try again.")
        await asyncio.sleep(0.02)
    try:
        yield
    finally:
        _slots.release()


def named_tables(tokens: SqlTokens, catalog: TableCatalog) -> dict[str, CatalogTable]:
    """The tables that a query may mean, by their names as it spells them."""
    return catalog.find(_names(tokens))


def _execute(
    sql: str, catalog: TableCatalog, max_characters: int, is_over: threading.Event
) -> QueryResult:
    tokens = dialect.statement(sql)
    tables = named_tables(tokens, catalog)
    columns = {name: _named_columns(tokens, table) for name, table in tables.items()}
    offered = {
        name: [asdict(table.summary.columns[position]) for position in columns[name]]
        for name, table in tables.items()
    }
    order = {"sql": sql, "tables": offered, "max_characters": max_characters}
    deadline = time.monotonic() + MAX_SECONDS
    with closing(ChildProcess("builder.knowledge.datatables.engine_process", order)) as child:
        needed = _reply(child, deadline, is_over)["needs"]
        if sum(tables[name].summary.row_count * len(columns[name]) for name in needed) > MAX_CELLS:
            raise QueryRefused(f"That would load over {MAX_CELLS:,} cells. Name fewer columns.")
        for name in needed:
            for blocks in _blocks(tables[name], columns[name]):
                _check_time(deadline, is_over)
                child.tell({"table": name, "blocks": blocks})
        child.tell({})
        database.release_connection()
        reply = _reply(child, deadline, is_over)
    return QueryResult(
        tables=[tables[name] for name in needed],
        columns={tables[name].name: [each["name"] for each in offered[name]] for name in needed},
        header=list(map(storable, reply["header"])),
        rows=[list(map(storable, row)) for row in reply["rows"]],
        has_more_rows=reply["has_more_rows"],
        has_cut_cells=reply["has_cut_cells"],
        hints=list(map(storable, reply["hints"])),
    )


def _names(tokens: SqlTokens) -> list[str]:
    # Where only a name can stand, SQLite takes a text for one.
    names = (token.value for token in tokens if token.is_name or token.kind == "text")
    return list(dict.fromkeys(names))


def _named_columns(tokens: SqlTokens, table: CatalogTable) -> list[int]:
    """The positions of the columns that a query may read. The table is made without the others."""
    columns = table.summary.columns
    for position, token in enumerate(tokens):
        before = tokens.at(position - 1).keyword
        is_star = token.keyword == "*" and before in ("SELECT", "DISTINCT", "ALL", ",", ".")
        if is_star or token.keyword == "NATURAL" or (before == "IN" and token.is_name):
            return list(range(len(columns)))
    names = {token.value.lower() for token in tokens}
    named = [position for position, column in enumerate(columns) if column.name.lower() in names]
    return named or [0]


def _blocks(table: CatalogTable, columns: list[int]) -> Iterator[list[str]]:
    """For each stretch of a table's rows, the block of each of these columns."""
    stored = ColumnBlock.objects.filter(
        reading=table.reading_id, epoch=table.epoch, table=table.position, column__in=columns
    )
    for first_row in range(0, table.summary.row_count, ROWS_PER_BLOCK):
        stretch = stored.filter(first_row=first_row).order_by("column")
        blocks = [
            base64.b64encode(data).decode() for data in stretch.values_list("data", flat=True)
        ]
        if len(blocks) != len(columns):
            raise QueryRefused("A file has just been changed or deleted. Try again.")
        yield blocks


def _reply(child: ChildProcess, deadline: float, is_over: threading.Event) -> ChildMessage:
    for message in child:
        if "refusal" in message:
            raise QueryRefused(storable(message["refusal"]))
        if message:
            return message
        _check_time(deadline, is_over)
    raise QueryRefused("The query stopped unexpectedly. It may need too much memory.")


def _check_time(deadline: float, is_over: threading.Event) -> None:
    if is_over.is_set() or time.monotonic() > deadline:
        raise QueryRefused(
            f"The query was stopped after {MAX_SECONDS} seconds. Join on a key, and give any "
            "recursion an end."
        )
