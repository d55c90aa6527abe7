"""A stretch of one column's values, as it is stored and as it is sent to a query's process."""

import json
import zlib
from collections.abc import Sequence

from builder.knowledge.datatables.types import Value

ROWS_PER_BLOCK = 50_000


def pack(values: Sequence[Value]) -> bytes:
    return zlib.compress(json.dumps(values, separators=(",", ":")).encode(), level=3)


def unpack(data: bytes) -> list[Value]:
    values: list[Value] = json.loads(zlib.decompress(data))
    return values
