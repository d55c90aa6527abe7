"""Runs an XLM-RoBERTa encoder from its published weights."""

import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from builder.knowledge.embedding.numpy_layers import NumpyLayers
from builder.knowledge.embedding.onnx_layers import OnnxLayers
from builder.providers.builtin import safetensors

WORDS = "embeddings.word_embeddings.weight"

_tokenizer_lock = threading.Lock()


class FloatWeights(Mapping[str, NDArray[np.float32]]):
    """A model's tensors by name. Each is read, as float32, only when it is asked for."""

    def __init__(self, path: Path) -> None:
        # A model with a head has this before the names of its encoder's tensors.
        self.stored = {
            name.removeprefix("roberta."): tensor
            for name, tensor in safetensors.mapped(path).items()
        }

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        return safetensors.widen(self.stored[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.stored)

    def __len__(self) -> int:
        return len(self.stored)


class Encoder:
    """Turns a text into a vector, with the model in a folder."""

    def __init__(self, folder: Path, tokenizer: Any = None) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        self.tokenizer = tokenizer or load_tokenizer(folder)
        weights = self.weights = FloatWeights(folder / "model.safetensors")
        # Most of the weights: only the rows that are looked up are ever read from disk.
        self._word_embeddings = weights.stored.pop(WORDS)
        positions = weights["embeddings.position_embeddings.weight"][config["pad_token_id"] + 1 :]
        self._position_embeddings = (
            positions + weights["embeddings.token_type_embeddings.weight"][0]
        )
        self.max_tokens = len(positions)
        self._layers: OnnxLayers | NumpyLayers
        if find_spec("onnxruntime"):
            self._layers = OnnxLayers(config, weights)
        else:
            self._layers = NumpyLayers(config, dict(weights))

    def encode(self, text: str) -> NDArray[np.float32]:
        """The vector of one text. In a batch, 8-bit rounding would depend on the other texts."""
        return self.run(self.token_ids(text))

    def token_ids(self, text: str) -> list[int]:
        """A text's tokens, between an opening and a closing one."""
        return list(self.tokenizer.encode(text, encode_special_tokens=True).ids)

    def run(self, ids: Sequence[int]) -> NDArray[np.float32]:
        """The first token's last output."""
        ids = shortened(ids, self.max_tokens)
        words = safetensors.widen(self._word_embeddings[ids])
        return self._layers.run(words + self._position_embeddings[: len(ids)])


def shortened(ids: Sequence[int], max_tokens: int) -> list[int]:
    """Tokens that are cut to a length if they are too many, and keep their closing one."""
    return [*ids[:-1][: max_tokens - 1], ids[-1]]


def load_tokenizer(folder: Path) -> Any:
    """The tokenizer in a folder. It takes a second and 350 MB, so the last one is kept to share."""
    with _tokenizer_lock:
        return _compiled_tokenizer(folder)


@lru_cache(maxsize=1)
def _compiled_tokenizer(folder: Path) -> Any:
    return Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
