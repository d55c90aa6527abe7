"""Reads bfloat16 weights, which the safetensors package cannot hand to numpy."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# A file begins with the length of its JSON header.
LENGTH_BYTES = 8


def mapped(path: Path) -> dict[str, NDArray[np.uint16]]:
    """Each tensor's raw values, read from disk as they are used."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    header_end = LENGTH_BYTES + int.from_bytes(data[:LENGTH_BYTES].tobytes(), "little")
    header = json.loads(data[LENGTH_BYTES:header_end].tobytes())
    header.pop("__metadata__", None)
    other_types = {entry["dtype"] for entry in header.values()} - {"BF16"}
    if other_types:
        raise ValueError(f"The weights are {other_types}, not bfloat16")
    body = data[header_end:]
    tensors = {}
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        tensors[name] = body[start:end].view("<u2").reshape(entry["shape"])
    return tensors


def widen(bfloats: NDArray[np.uint16]) -> NDArray[np.float32]:
    """The float32 values of bfloat16 ones, which are their top halves."""
    return (bfloats.astype(np.uint32) << 16).view(np.float32)
