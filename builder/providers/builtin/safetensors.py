"""Reads bfloat16 weights, which the safetensors package cannot hand to numpy."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def mapped(path: Path) -> dict[str, NDArray[np.uint16]]:
    """Each tensor's raw values, read from disk as they are used."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    if other := {entry["dtype"] for entry in header.values()} - {"BF16"}:
        raise ValueError(f"The weights are {other}, not bfloat16")
    return {
        name: data[start:][slice(*entry["data_offsets"])].view("<u2").reshape(entry["shape"])
        for name, entry in header.items()
    }


def widen(halves: NDArray[np.uint16]) -> NDArray[np.float32]:
    """A bfloat16 is the top half of a float32."""
    return (halves.astype(np.uint32) << 16).view(np.float32)
