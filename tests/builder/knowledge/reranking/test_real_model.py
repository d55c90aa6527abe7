"""`make test-model`: the real built-in reranker. The first run downloads 710 MB."""

import sys

import pytest

from builder.knowledge.embedding import embedders
from builder.knowledge.models import Index
from builder.knowledge.reranking import rerankers
from builder.knowledge.reranking.built_in import MODEL
from builder.knowledge.reranking.cross_encoder import CrossEncoder
from gptsmith import data_folder

PASSAGES = [
    "Returns\nA lamp can be sent back within 45 days,  if it is in its box.\n",
    "Delivery\n| Region | Days |\n| --- | --- |\n| Lisbon | 2 |\n| Azores | 9 |",
    " 保修\n所有灯具保修三年，　灯泡除外。",
]
ANSWERED_BY = {
    "How long do I have to return a lamp?": 0,
    "台灯多少天内可以退货？": 0,
    "How many days does delivery to the Azores take?": 1,
    "灯具的保修期是多久？": 2,
    "How long is the warranty?": 2,
}


@pytest.mark.model
def test_the_real_model_finds_answers_and_agrees_with_float32(settings, monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    monkeypatch.delenv("GPTSMITH_MODELS")
    settings.MODELS_DIR = data_folder.model_cache()
    embedders.MODEL.download(lambda percent: None)
    assert rerankers.wait_until_ready() == ""
    in_use = rerankers.chosen(Index.get()).load().result()
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    # This one has the reranker's own tokenizer, and the other the search model's.
    exact = CrossEncoder(MODEL.folder)
    for query, position in ANSWERED_BY.items():
        scores = rerankers.scores(Index.get(), query, PASSAGES)
        assert scores.index(max(scores)) == position
        assert scores == pytest.approx([exact.logit(query, text) for text in PASSAGES], abs=1)
        for text in PASSAGES:
            assert in_use.token_ids(query, text) == exact.token_ids(query, text)
    assert max(rerankers.scores(Index.get(), "Who won the World Cup in 1998?", PASSAGES)) < 0
