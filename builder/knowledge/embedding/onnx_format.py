"""Writes the few messages of ONNX's file format that a graph of ours needs.

The numbers are those of the fields in onnx.proto. The onnx package would add 24 MB for this.
"""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

IR_VERSION = 8
DATA_TYPES = {"float32": 1, "int8": 3, "int64": 7}
FLOAT_ATTRIBUTE = 1
INT_ATTRIBUTE = 2

FieldValue = int | float | str | bytes


def model(
    nodes: list[bytes], constants: list[bytes], takes: bytes, gives: bytes, opsets: dict[str, int]
) -> bytes:
    """A ModelProto, whose graph has one input and one output."""
    graph = _message({1: nodes, 2: "graph", 5: constants, 11: takes, 12: gives})
    imports = [_message({1: domain, 2: version}) for domain, version in opsets.items()]
    return _message({1: IR_VERSION, 7: graph, 8: imports})


def node(
    domain: str, kind: str, inputs: Sequence[str], output: str, attributes: dict[str, float]
) -> bytes:
    """A NodeProto."""
    settings = [_attribute(name, value) for name, value in attributes.items()]
    return _message({1: list(inputs), 2: output, 4: kind, 5: settings, 7: domain})


def tensor(name: str, values: NDArray[Any]) -> bytes:
    """A TensorProto."""
    data_type = DATA_TYPES[values.dtype.name]
    return _message({1: list(values.shape), 2: data_type, 8: name, 9: values.tobytes()})


def floats(name: str, shape: list[int | str]) -> bytes:
    """The ValueInfoProto of a tensor of floats. A word in its shape is a size that varies."""
    sizes = [_message({2 if isinstance(size, str) else 1: size}) for size in shape]
    tensor_type = _message({1: DATA_TYPES["float32"], 2: _message({1: sizes})})
    return _message({1: name, 2: _message({1: tensor_type})})


def _attribute(name: str, value: float) -> bytes:
    if isinstance(value, int):
        return _message({1: name, 3: value, 20: INT_ATTRIBUTE})
    return _message({1: name, 2: value, 20: FLOAT_ATTRIBUTE})


def _message(fields: Mapping[int, FieldValue | list[Any]]) -> bytes:
    """A protocol buffer. A list is a field that repeats."""
    pieces = []
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            pieces += _field(number, value)
    return b"".join(pieces)


def _field(number: int, value: FieldValue) -> list[bytes]:
    # The three low bits of a field's key say how its value is written.
    if isinstance(value, int):
        return [_varint(number << 3), _varint(value)]
    if isinstance(value, float):
        return [_varint(number << 3 | 5), struct.pack("<f", value)]
    if isinstance(value, str):
        value = value.encode()
    return [_varint(number << 3 | 2), _varint(len(value)), value]


def _varint(number: int) -> bytes:
    """A number that is not negative, seven bits to a byte. A high bit says that more follow."""
    digits = []
    while number > 0x7F:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*digits, number])
