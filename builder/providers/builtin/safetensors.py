"""Reads a model's weights. The safetensors package cannot hand bfloat16 ones to numpy."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A file begins with the length of its JSON header.
LENGTH_BYTES = 8
# Older models keep a table of positions, in whole numbers, among their weights.
RAW_TYPES = {"BF16": "<u2", "F32": "<f4", "I64": "<i8"}


def mapped(path: Path) -> dict[str, NDArray[Any]]:
    """Each tensor's raw values, read from disk as they are used."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    header_end = LENGTH_BYTES + int.from_bytes(data[:LENGTH_BYTES].tobytes(), "little")
    header = json.loads(data[LENGTH_BYTES:header_end].tobytes())
    header.pop("__metadata__", None)
    other_types = {entry["dtype"] for entry in header.values()} - RAW_TYPES.keys()
    if other_types:
        raise ValueError(f"The weights are {other_types}, not bfloat16 or float32")
    body = data[header_end:]
    tensors = {}
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        tensors[name] = body[start:end].view(RAW_TYPES[entry["dtype"]]).reshape(entry["shape"])
    return tensors


def widen(raw: NDArray[Any]) -> NDArray[np.float32]:
    """A copy of raw values in float32. Those of bfloat16 are the top halves of such."""
    if raw.dtype == np.uint16:
        return (raw.astype(np.uint32) << 16).view(np.float32)
    return raw.astype(np.float32)
