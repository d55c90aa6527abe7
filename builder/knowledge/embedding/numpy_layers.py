"""The encoder's layers in plain numpy, for the Pythons that onnxruntime has no wheel for."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


class NumpyLayers:
    """Takes the tokens' summed embeddings to the first token's last output."""

    def __init__(self, config: dict[str, Any], weights: dict[str, Floats]) -> None:
        self._config = config
        self._weights = weights

    def run(self, tokens: Floats) -> Floats:
        layers = self._config["num_hidden_layers"]
        x = self._norm("embeddings.LayerNorm", tokens)
        for number in range(layers):
            # Only the first token's output is wanted from the last layer.
            queries = x[:1] if number == layers - 1 else x
            x = self._layer(f"encoder.layer.{number}", queries, x)
        return x.reshape(-1)

    def _layer(self, name: str, x: Floats, context: Floats) -> Floats:
        query = self._heads(f"{name}.attention.self.query", x)
        key = self._heads(f"{name}.attention.self.key", context)
        value = self._heads(f"{name}.attention.self.value", context)
        scores = query @ key.swapaxes(1, 2) / math.sqrt(query.shape[2])
        shares = np.exp(scores - scores.max(axis=2, keepdims=True))
        attended = shares @ value / shares.sum(axis=2, keepdims=True)
        x = self._residual(f"{name}.attention.output", attended.swapaxes(0, 1).reshape(x.shape), x)
        wide = _gelu(self._linear(f"{name}.intermediate.dense", x))
        return self._residual(f"{name}.output", wide, x)

    def _heads(self, name: str, x: Floats) -> Floats:
        """A projection, by head and then by token."""
        heads = self._config["num_attention_heads"]
        return self._linear(name, x).reshape(len(x), heads, -1).swapaxes(0, 1)

    def _residual(self, name: str, x: Floats, skipped: Floats) -> Floats:
        return self._norm(f"{name}.LayerNorm", self._linear(f"{name}.dense", x) + skipped)

    def _linear(self, name: str, x: Floats) -> Floats:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, name: str, x: Floats) -> Floats:
        spread = np.sqrt(x.var(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        standard: Floats = (x - x.mean(axis=1, keepdims=True)) / spread
        return standard * self._weights[f"{name}.weight"] + self._weights[f"{name}.bias"]


def _gelu(x: Floats) -> Floats:
    """GELU by its approximation with tanh, as numpy has no error function."""
    inner = math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)
    return np.asarray(x * (1 + np.tanh(inner)) / 2, np.float32)
