"""Runs an XLM-RoBERTa sentence encoder from its published weights."""

import json
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from builder.knowledge.embedding.numpy_layers import NumpyLayers
from builder.knowledge.embedding.onnx_layers import OnnxLayers
from builder.providers.builtin import safetensors

WORDS = "embeddings.word_embeddings.weight"


class Encoder:
    """Turns a text into a vector, with the model in a folder."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        tensors = safetensors.mapped(folder / "model.safetensors")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        # Nine tenths of the weights: only the rows that are looked up are ever read from disk.
        self._word_embeddings = tensors.pop(WORDS)
        weights = {name: safetensors.widen(tensor) for name, tensor in tensors.items()}
        positions = weights["embeddings.position_embeddings.weight"][config["pad_token_id"] + 1 :]
        self._position_embeddings = (
            positions + weights["embeddings.token_type_embeddings.weight"][0]
        )
        self._layers: OnnxLayers | NumpyLayers
        if find_spec("onnxruntime"):
            self._layers = OnnxLayers(config, weights)
        else:
            self._layers = NumpyLayers(config, weights)

    def encode(self, text: str) -> NDArray[np.float32]:
        """The vector of one text. In a batch, 8-bit rounding would depend on the other texts."""
        ids = self._tokenizer.encode(text, encode_special_tokens=True).ids
        # A text that is too long is cut, and keeps its closing token.
        if len(ids) > len(self._position_embeddings):
            ids = [*ids[: len(self._position_embeddings) - 1], ids[-1]]
        words = safetensors.widen(self._word_embeddings[ids])
        return self._layers.run(words + self._position_embeddings[: len(ids)])
