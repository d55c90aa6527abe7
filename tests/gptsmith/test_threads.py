"""The threads that last as long as the process go on after any error."""

import threading
from itertools import count
from types import SimpleNamespace

import pytest
import redis

from builder.lib import disk
from gptsmith.server import health, worker
from runs.engine import lease
from runs.engine.live import redis_bus
from runs.engine.live.events import Changed
from tests.support.factories import Chat, publish, work
from tests.support.processes import eventually
from tests.support.servers import say


def failing_once(function):
    calls = count()

    def call(*args):
        if next(calls) == 0:
            raise ZeroDivisionError
        return function(*args)

    return call


def test_the_lease_keeper_still_passes_on_a_stop(client, owner, model, monkeypatch, caplog):
    monkeypatch.setattr(lease.keeper, "_look_after", failing_once(lease.keeper._look_after))
    model.will(say("Half", rest := threading.Event()))
    chat = Chat.own(client, publish(owner))
    chat.post()
    (working := threading.Thread(target=work)).start()
    try:
        eventually(lambda: "ZeroDivisionError" in caplog.text)
        client.post(f"/runs/{chat.run_id}/stop")
        eventually(lambda: chat.run.status == "stopped")
    finally:
        rest.set()
        working.join()


def test_a_keeper_that_could_not_start_is_tried_again(monkeypatch):
    tries = []

    class RefusedThread(threading.Thread):
        def start(self):
            tries.append(self.name)
            raise RuntimeError("can't start new thread")

    keeper = lease.LeaseKeeper()
    monkeypatch.setattr(lease, "threading", SimpleNamespace(Thread=RefusedThread))
    for _ in range(2):
        with pytest.raises(RuntimeError):
            keeper._start()
    assert tries == ["leases", "leases"]


def test_the_sweep_goes_on_whichever_chore_fails(monkeypatch, transactional_db, caplog):
    sweeping = object.__new__(worker.Worker)
    sweeping._queues, sweeping._leaving = ["chats"], threading.Event()
    monkeypatch.setattr(health, "send_pulses", lambda queues: None)
    monkeypatch.setattr(worker, "SWEEP_SECONDS", 0)
    monkeypatch.setattr(worker, "remove_abandoned", failing_once(None))
    monkeypatch.setattr(disk, "keep_reserve", failing_once(disk.keep_reserve))
    monkeypatch.setitem(worker.SWEEPS, "chats", [failing_once(sweeping._leaving.set)])
    sweeping._sweep()
    assert caplog.text.count("The sweep failed") == 3


def test_live_events_are_sent_again_after_any_error(redis_url, monkeypatch, caplog):
    monkeypatch.setattr(redis_bus, "_write", failing_once(redis_bus._write))
    bus = redis_bus.RedisBus(redis_url)
    bus.publish("first", Changed())
    eventually(lambda: "ZeroDivisionError" in caplog.text)
    bus.publish("second", Changed())
    assert eventually(redis.from_url(redis_url).keys) == [b"gptsmith:events:second"]
