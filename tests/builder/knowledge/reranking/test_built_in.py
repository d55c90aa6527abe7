import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from builder.knowledge.embedding import embedders, encoder
from builder.knowledge.models import Index
from builder.knowledge.reranking import built_in, faults, recent, rerankers
from builder.knowledge.reranking.built_in import MODEL
from builder.knowledge.reranking.cross_encoder import CrossEncoder
from tests.support.factories import document
from tests.support.processes import ROOT, eventually
from tests.support.tiny_models import exact_logit, install, tiny_model

TEXTS = [f"passage {number}" for number in range(30)]
# What a busy test machine may add to the budget.
SLACK_SECONDS = 0.5


class SlowModel:
    """Stands in for the model. It scores a passage by its number, once `work` has returned."""

    def __init__(self):
        self.asked = []
        self.work = list

    def logit(self, query, text):
        self.asked.append((query, text))
        self.work()
        return float(text.split()[1])


@pytest.fixture
def slow(monkeypatch):
    model = SlowModel()
    MODEL.folder.mkdir(parents=True)
    monkeypatch.setattr(built_in, "_cross_encoder", lambda folder: model)
    return model


@pytest.fixture
def tiny():
    weights, files = tiny_model(reranks=True)
    install(MODEL.folder, files)
    return weights


def timed(index, query="lamp"):
    started = time.monotonic()
    return rerankers.scores(index, query, TEXTS), time.monotonic() - started


@pytest.mark.parametrize(("absent", "error"), [([], 0.1), (["onnxruntime"], 0.005)])
def test_scores_agree_with_the_arithmetic(tiny, monkeypatch, absent, error):
    for name in absent:
        monkeypatch.setitem(sys.modules, name, None)
    assert rerankers.wait_until_ready() == ""
    pairs = [[0, 4, 2, 2, 6, 4, 2], [0, 4, 2, 2, *[5] * 11, 2], [0, 4, 2, 2, 6, 2]]
    scores = rerankers.scores(Index.get(), "lamp", ["brass lamp", "shade " * 50, "brass"])
    assert scores == pytest.approx([exact_logit(tiny, ids) for ids in pairs], abs=error)


def test_a_long_query_leaves_the_passage_most_of_the_window(tiny):
    ids = CrossEncoder(MODEL.folder).token_ids("lamp " * 400, "brass shade")
    assert ids == [0, 4, 4, 4, 2, 2, 6, 5, 2]


@pytest.mark.parametrize("filler", ["pasted text ", "粘贴的文字"])
def test_a_long_query_keeps_its_start_and_its_end(slow, filler):
    rerankers.scores(Index.get(), f"Read this: {filler * 200} Who wrote it?", TEXTS[:1])
    [(query, _text)] = slow.asked
    assert query.startswith("Read this:")
    assert query.endswith("Who wrote it?")
    assert len(query.encode()) < 460


def test_a_query_with_half_a_character_is_scored(tiny):
    rerankers.wait_until_ready()
    assert len(rerankers.scores(Index.get(), "lamp \ud83d\0", ["brass"])) == 1


def test_the_two_built_in_models_load_one_tokenizer(tiny):
    install(embedders.MODEL.folder, tiny_model()[1])
    loads = encoder._compiled_tokenizer.cache_info().misses
    rerankers.wait_until_ready()
    embedders.BuiltInEmbedder().embed("lamp")
    assert encoder._compiled_tokenizer.cache_info().misses == loads + 1


def test_a_slow_machine_scores_the_first_few_and_then_stops(slow):
    slow.work = lambda: time.sleep(0.2)
    scores, seconds = timed(Index.get())
    assert 0 < len(scores) < len(TEXTS)
    assert scores == list(range(len(scores)))
    assert seconds < rerankers.BUDGET_SECONDS + SLACK_SECONDS
    time.sleep(0.5)
    assert len(slow.asked) <= 4 * built_in.THREADS


def test_one_search_has_every_thread(slow):
    slow.work = threading.Barrier(built_in.THREADS, timeout=5).wait
    texts = TEXTS[: 2 * built_in.THREADS]
    assert len(rerankers.scores(Index.get(), "lamp", texts)) == len(texts)


def test_of_thirty_searches_at_once_a_few_share_the_threads_and_the_rest_do_not_wait(slow):
    slow.work = lambda: time.sleep(0.06)
    index = Index.get()
    with ThreadPoolExecutor(30) as pool:
        results = list(pool.map(lambda number: timed(index, f"lamp {number}"), range(30)))
    assert sum(bool(scores) for scores, _seconds in results) == built_in.SEARCHES_AT_ONCE
    assert max(seconds for scores, seconds in results if not scores) < 0.3
    assert max(seconds for _scores, seconds in results) < rerankers.BUDGET_SECONDS + SLACK_SECONDS


def test_a_search_does_not_wait_past_its_budget_for_the_model_to_load(slow, monkeypatch):
    loaded = threading.Event()
    monkeypatch.setattr(built_in, "_cross_encoder", lambda folder: loaded.wait(10) and slow)
    scores, seconds = timed(Index.get())
    loaded.set()
    assert scores == []
    assert seconds < rerankers.BUDGET_SECONDS + SLACK_SECONDS
    assert len(timed(Index.get())[0]) == 30


def test_a_pair_is_scored_once_in_a_while(slow, monkeypatch):
    assert rerankers.scores(Index.get(), "lamp", [*TEXTS[:2], TEXTS[0]]) == [0, 1, 0]
    assert rerankers.scores(Index.get(), "lamp", TEXTS[2::-1]) == [2, 1, 0]
    assert len(slow.asked) == 3
    rerankers.scores(Index.get(), "shade", TEXTS[:1])
    assert len(slow.asked) == 4


def test_old_scores_are_forgotten(monkeypatch):
    monkeypatch.setattr(recent, "MAX_SCORES", 2)
    scores = recent.RecentScores()
    for text in "abc":
        scores.add("lamp", text, 0.0)
    assert [scores.get("lamp", text) for text in "abc"] == [None, 0, 0]
    monkeypatch.setattr(recent, "KEEP_SECONDS", 0)
    scores.add("lamp", "d", 1.0)
    assert scores.get("lamp", "d") is None


def test_a_model_that_fails_is_left_alone(slow, settings_page):
    slow.work = lambda: 1 / 0
    assert timed(Index.get())[0] == []
    eventually(lambda: "division by zero" in settings_page())
    slow.work = list
    assert timed(Index.get())[0] == []


def test_damaged_files_are_named_and_work_once_they_are_mended(tiny, settings_page, monkeypatch):
    monkeypatch.setattr(faults, "PAUSE_SECONDS", 0)
    weights = MODEL.folder / "model.safetensors"
    whole = weights.read_bytes()
    weights.write_bytes(whole[:-100])
    assert timed(Index.get())[0] == []
    assert f"The files in {MODEL.folder} cannot be loaded" in rerankers.wait_until_ready()
    eventually(lambda: "cannot be loaded" in settings_page())
    weights.write_bytes(whole)
    eventually(lambda: timed(Index.get())[0])
    eventually(lambda: "cannot be loaded" not in settings_page())


def test_a_worker_loads_the_model_only_once_there_is_something_to_search(slow, owner):
    reranker = rerankers.chosen(Index.get())
    rerankers.warm_up()
    assert not reranker._loading
    document(owner, "a.txt", "brass lamp")
    rerankers.warm_up()
    assert reranker._loading.result() is slow


def test_nothing_is_scored_if_the_admin_chose_nothing(slow, client, admin):
    client.post("/settings/search", {"reranker": "none"})
    assert timed(Index.get())[0] == []
    assert not slow.asked


@pytest.mark.processes
def test_numpy_gets_no_threads_of_its_own_where_the_models_run_on_it():
    code = (
        "import os, sys; sys.modules['onnxruntime'] = None; import builder;"
        "print(os.environ['OPENBLAS_NUM_THREADS'], 'numpy' in sys.modules)"
    )
    environment = {name: value for name, value in os.environ.items() if "BLAS" not in name}
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=environment)
    assert printed.split() == [b"1", b"False"]
