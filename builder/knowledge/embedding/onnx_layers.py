"""The encoder's layers in 8 bits, on onnxruntime."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from builder.knowledge.embedding import onnx_format

# On processors without VNNI, the sums of products overflow with the full range of 127.
WEIGHT_RANGE = 63
# How far from its mean a normalized value usually goes.
USUAL_DEVIATIONS = 3


class OnnxLayers:
    """Takes the tokens' summed embeddings to the first token's last output."""

    def __init__(self, config: dict[str, Any], weights: Mapping[str, NDArray[np.float32]]) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # Higher levels fuse each Add with its LayerNormalization, into a kernel that is far slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        self._session = onnxruntime.InferenceSession(
            OnnxGraph(config, weights).build(), options, providers=["CPUExecutionProvider"]
        )

    def run(self, tokens: NDArray[np.float32]) -> NDArray[np.float32]:
        [output] = self._session.run(None, {"tokens": tokens[np.newaxis]})
        vector: NDArray[np.float32] = output[0, 0]
        return vector


class OnnxGraph:
    """Builds the graph of the layers.

    Its methods add nodes. They take and return the names of values in the graph.
    """

    def __init__(self, config: dict[str, Any], weights: Mapping[str, NDArray[np.float32]]) -> None:
        self._config = config
        self._weights = weights
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []
        # For each norm's output: a copy whose channels are of one size, and their divisors.
        self._levelled: dict[str, tuple[str, NDArray[np.float32]]] = {}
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
        return onnx_format.model(
            self._nodes,
            self._constants,
            takes=onnx_format.floats("tokens", [1, "length", size]),
            gives=onnx_format.floats(x, [1, 1, size]),
            opsets={"": 17, "com.microsoft": 1},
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
        if x in self._levelled:
            x, divisors = self._levelled[x]
            weight = weight * divisors[:, np.newaxis]
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / WEIGHT_RANGE
        rounded = self._constant(np.round(weight / scale).astype(np.int8))
        bias = self._constant(self._weights[f"{name}.bias"])
        inputs = [x, rounded, self._constant(scale), "", bias]
        return self._op("DynamicQuantizeMatMul", *inputs, domain="com.microsoft")

    def _norm(self, name: str, x: str) -> str:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        inputs = [x, self._constant(weight), self._constant(bias)]
        output = self._op("LayerNormalization", *inputs, epsilon=self._config["layer_norm_eps"])
        # All channels are rounded to 8 bits on one scale, where a large one would blur the rest.
        divisors = np.maximum(USUAL_DEVIATIONS * np.abs(weight) + np.abs(bias), 1e-6)
        self._levelled[output] = self._op("Mul", output, self._constant(1 / divisors)), divisors
        return output

    def _op(self, kind: str, *inputs: str, domain: str = "", **attributes: float) -> str:
        output = next(self._names)
        self._nodes.append(onnx_format.node(domain, kind, inputs, output, attributes))
        return output

    def _constant(self, value: NDArray[Any]) -> str:
        name = next(self._names)
        self._constants.append(onnx_format.tensor(name, value))
        return name
