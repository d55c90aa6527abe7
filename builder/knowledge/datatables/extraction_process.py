"""A child process that takes the tables from one file.

`readings` sends it a `FileToRead`. For each table it answers with a `table` message, and then a
`block` message for each stretch of each column. The last message has the file's `encoding`, or a
`problem`.
"""

import base64
import gc
import logging
import os
from collections.abc import Callable
from dataclasses import asdict

from builder.knowledge import format_detection, formats
from builder.knowledge.datatables import blocks
from builder.knowledge.datatables.extraction import tables_in
from builder.knowledge.datatables.summaries import summarize
from builder.knowledge.datatables.types import DataTable
from builder.knowledge.parts import FileToRead
from builder.knowledge.problems import UnreadableFile
from builder.lib import child_process


def main() -> None:
    orders, send = child_process.connect_to_parent()
    child_process.limit_memory(formats.MAX_GIGABYTES)
    # A table is millions of small objects, and looking for cycles among them is slow.
    gc.set_threshold(50_000)
    if hasattr(os, "nice"):
        os.nice(10)
    for order in orders:
        file = FileToRead.from_message(order)
        try:
            _send_tables(file, send)
        except UnreadableFile as error:
            send(problem=error.problem, detail=error.detail)
        except MemoryError:
            send(problem="memory", detail=formats.MAX_GIGABYTES)
        except Exception as error:
            logging.warning("The tables of a %s file could not be read: %r", file.suffix, error)
            send(problem="damaged", detail="")
        else:
            send(encoding=file.encoding)


def _send_tables(file: FileToRead, send: Callable[..., None]) -> None:
    file.kind = format_detection.reader_name(file)
    if file.kind not in formats.TABLE_READERS:
        return
    for table in tables_in(file):
        _send_table(table, send, is_totals=False)
        if table.totals:
            _send_table(table.totals, send, is_totals=True)


def _send_table(table: DataTable, send: Callable[..., None], is_totals: bool) -> None:
    send(table=asdict(summarize(table, is_totals)))
    for start in range(0, len(table.rows), blocks.ROWS_PER_BLOCK):
        rows = table.rows[start : start + blocks.ROWS_PER_BLOCK]
        for column, values in enumerate(zip(*rows, strict=True)):
            data = base64.b64encode(blocks.pack(values)).decode()
            send(block=data, column=column, first_row=start)


if __name__ == "__main__":
    main()
