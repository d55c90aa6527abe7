"""Runs an XLM-RoBERTa classifier that says how well a passage answers a query."""

from pathlib import Path
from typing import Any

import numpy as np

from builder.knowledge.embedding.encoder import Encoder, shortened


class CrossEncoder:
    """Scores a query with a passage, with the model in a folder."""

    def __init__(self, folder: Path, tokenizer: Any = None) -> None:
        self._encoder = Encoder(folder, tokenizer)
        weights = self._encoder.weights
        self._dense = weights["classifier.dense.weight"], weights["classifier.dense.bias"]
        self._output = weights["classifier.out_proj.weight"], weights["classifier.out_proj.bias"]

    def logit(self, query: str, passage: str) -> float:
        vector = self._encoder.run(self.token_ids(query, passage))
        weight, bias = self._dense
        # A matrix product would wake the threads of BLAS, which then spin on every core.
        hidden = np.tanh((weight * vector).sum(axis=1) + bias)
        weight, bias = self._output
        return float((weight[0] * hidden).sum() + bias[0])

    def token_ids(self, query: str, passage: str) -> list[int]:
        """The pair as `<s> query </s> </s> passage </s>`. The query has a third at most."""
        # The search model's tokenizer would make a token of a space at either end.
        query_ids = shortened(self._encoder.token_ids(query.strip()), self._encoder.max_tokens // 3)
        passage_ids = self._encoder.token_ids(passage.strip())
        return [*query_ids, query_ids[-1], *passage_ids[1:]]
