"""Runs an XLM-RoBERTa sentence encoder from its published weights, in 8 bits on onnxruntime."""

import json
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from tokenizers import Tokenizer

from builder.providers.builtin import safetensors

WORDS = "embeddings.word_embeddings.weight"
# On processors without VNNI, the sums of products overflow with the full range of 127.
WEIGHT_RANGE = 63


class Encoder:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        tensors = safetensors.mapped(folder / "model.safetensors")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        # Nine tenths of the weights: only the rows that are looked up are ever read from disk.
        self._words = tensors.pop(WORDS)
        weights = {name: safetensors.widen(tensor) for name, tensor in tensors.items()}
        places = weights["embeddings.position_embeddings.weight"][config["pad_token_id"] + 1 :]
        self._places = places + weights["embeddings.token_type_embeddings.weight"][0]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            OnnxGraph(config, weights).build(), options, providers=["CPUExecutionProvider"]
        )

    def encode(self, text: str) -> NDArray[np.float32]:
        """One text at a time: in a batch, 8-bit rounding would depend on the others."""
        ids = self._tokenizer.encode(text, encode_special_tokens=True).ids
        ids = [*ids[:-1][: len(self._places) - 1], ids[-1]]
        tokens = safetensors.widen(self._words[ids]) + self._places[: len(ids)]
        vector: NDArray[np.float32] = self._session.run(None, {"tokens": tokens[None]})[0][0, 0]
        return vector


class OnnxGraph:
    """From the summed embeddings of the tokens to the last layer's output for the first one."""

    def __init__(self, config: dict[str, Any], weights: dict[str, NDArray[np.float32]]) -> None:
        self._config, self._weights = config, weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._names = (f"v{number}" for number in count())

    def build(self) -> bytes:
        layers = self._config["num_hidden_layers"]
        x = self._norm("embeddings.LayerNorm", "tokens")
        for number in range(layers):
            asking = x
            if number == layers - 1:
                asking = self._op("Gather", x, self._constant(np.array([0])), axis=1)
            x = self._layer(f"encoder.layer.{number}", asking, x)
        size = self._config["hidden_size"]
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info("tokens", TensorProto.FLOAT, [1, "length", size])],
            [helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, 1, size])],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        )

    def _layer(self, name: str, x: str, context: str) -> str:
        attended = self._op(
            "MultiHeadAttention",
            self._linear(f"{name}.attention.self.query", x),
            self._linear(f"{name}.attention.self.key", context),
            self._linear(f"{name}.attention.self.value", context),
            num_heads=self._config["num_attention_heads"],
            domain="com.microsoft",
        )
        x = self._added(f"{name}.attention.output", attended, x)
        wide = self._op(
            "Gelu", self._linear(f"{name}.intermediate.dense", x), domain="com.microsoft"
        )
        return self._added(f"{name}.output", wide, x)

    def _added(self, name: str, x: str, before: str) -> str:
        added = self._op("Add", self._linear(f"{name}.dense", x), before)
        return self._norm(f"{name}.LayerNorm", added)

    def _linear(self, name: str, x: str) -> str:
        weight = self._weights[f"{name}.weight"].T
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / WEIGHT_RANGE
        rounded = self._constant(np.round(weight / scale).astype(np.int8))
        bias = self._constant(self._weights[f"{name}.bias"])
        inputs = [x, rounded, self._constant(scale), "", bias]
        return self._op("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def _norm(self, name: str, x: str) -> str:
        terms = (self._constant(self._weights[f"{name}.{term}"]) for term in ("weight", "bias"))
        return self._op("LayerNormalization", x, *terms, epsilon=self._config["layer_norm_eps"])

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = next(self._names)
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def _constant(self, value: NDArray[Any]) -> str:
        name = next(self._names)
        self._constants.append(numpy_helper.from_array(value, name))
        return name
