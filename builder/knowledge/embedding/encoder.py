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
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(
            OnnxGraph(config, weights).build(), options, providers=["CPUExecutionProvider"]
        )

    def encode(self, text: str) -> NDArray[np.float32]:
        """The vector of one text. In a batch, 8-bit rounding would depend on the other texts."""
        ids = self._tokenizer.encode(text, encode_special_tokens=True).ids
        # A text that is too long is cut, and keeps its closing token.
        if len(ids) > len(self._position_embeddings):
            ids = [*ids[: len(self._position_embeddings) - 1], ids[-1]]
        words = safetensors.widen(self._word_embeddings[ids])
        tokens = words + self._position_embeddings[: len(ids)]
        [output] = self._session.run(None, {"tokens": tokens[np.newaxis]})
        vector: NDArray[np.float32] = output[0, 0]
        return vector


class OnnxGraph:
    """Builds the graph from the tokens' summed embeddings to the first token's last output.

    Its methods add nodes. They take and return the names of values in the graph.
    """

    def __init__(self, config: dict[str, Any], weights: dict[str, NDArray[np.float32]]) -> None:
        self._config = config
        self._weights = weights
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._names = (f"v{number}" for number in count())

    def build(self) -> bytes:
        layers = self._config["num_hidden_layers"]
        x = self._norm("embeddings.LayerNorm", "tokens")
        for number in range(layers):
            queries = x
            # Only the first token's output is wanted from the last layer.
            if number == layers - 1:
                queries = self._op("Gather", x, self._constant(np.array([0])), axis=1)
            x = self._layer(f"encoder.layer.{number}", queries, x)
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
        x = self._residual(f"{name}.attention.output", attended, x)
        wide = self._op(
            "Gelu", self._linear(f"{name}.intermediate.dense", x), domain="com.microsoft"
        )
        return self._residual(f"{name}.output", wide, x)

    def _residual(self, name: str, x: str, skipped: str) -> str:
        added = self._op("Add", self._linear(f"{name}.dense", x), skipped)
        return self._norm(f"{name}.LayerNorm", added)

    def _linear(self, name: str, x: str) -> str:
        weight = self._weights[f"{name}.weight"].T
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / WEIGHT_RANGE
        rounded = self._constant(np.round(weight / scale).astype(np.int8))
        bias = self._constant(self._weights[f"{name}.bias"])
        inputs = [x, rounded, self._constant(scale), "", bias]
        return self._op("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def _norm(self, name: str, x: str) -> str:
        weight = self._constant(self._weights[f"{name}.weight"])
        bias = self._constant(self._weights[f"{name}.bias"])
        epsilon = self._config["layer_norm_eps"]
        return self._op("LayerNormalization", x, weight, bias, epsilon=epsilon)

    def _op(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = next(self._names)
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def _constant(self, value: NDArray[Any]) -> str:
        name = next(self._names)
        self._constants.append(numpy_helper.from_array(value, name))
        return name
