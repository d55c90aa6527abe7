import random
import threading

import pytest

from builder.providers.deltas import Reset, TextDelta, ThinkingDelta, ToolArgumentsDelta
from runs.api.streaming import StreamedText
from runs.engine import live
from runs.engine.live import memory_bus, redis_bus
from runs.engine.live.events import AnswerStarted, Changed, DeltaNumber, ToolOutput
from runs.engine.live.redis_bus import GapFilter
from runs.engine.models import Conversation
from tests.support.factories import Chat, publish, work
from tests.support.processes import eventually
from tests.support.servers import say


def written(epoch):
    """The numbers of one try's deltas: its reset, and then its words."""
    return [DeltaNumber(epoch, n) for n in range(20)]


@pytest.mark.parametrize("seed", range(50))
def test_what_is_shown_is_always_the_start_of_one_try(seed):
    chance, tries, order, shown = random.Random(seed), [written(1), written(2)], GapFilter(), []
    while any(tries):
        event = chance.choice([events for events in tries if events]).pop(0)
        is_lost = chance.random() < 0.05
        if not is_lost and order.admits(event):
            if shown:
                assert event.epoch >= shown[0].epoch
            shown = [event] if event.since_reset == 0 else [*shown, event]
            assert shown == written(shown[0].epoch)[: len(shown)]


@pytest.mark.parametrize(
    "event",
    [
        TextDelta("灯 \ud83d"),
        ThinkingDelta("Hm"),
        ToolArgumentsDelta("a tool", '{"a"'),
        Reset(),
        AnswerStarted("step_1"),
        ToolOutput("step_1", "42\n"),
        Changed(),
    ],
)
@pytest.mark.parametrize("number", [None, DeltaNumber(2, 0)])
def test_each_event_comes_through_redis_as_it_was_sent(event, number):
    assert redis_bus._decode(redis_bus._encode(event, number).encode()) == (event, number)


def test_half_an_emoji_waits_for_its_other_half():
    heard = StreamedText()
    heard.pieces += ["Hi ", "\ud83d"]
    assert heard.take() == "Hi "
    heard.pieces += ["\ude00"]
    assert heard.take() == "😀"


def test_the_events_of_a_run_that_is_deleted_midway_are_forgotten(client, owner, model):
    model.will(say("Half", rest := threading.Event()))
    chat = Chat.own(client, publish(owner))
    chat.post()
    (working := threading.Thread(target=work)).start()
    logs = live.bus()._logs
    eventually(lambda: TextDelta("Half") in logs.get(chat.run_id, []))
    Conversation.objects.all().delete()
    working.join(30)
    rest.set()
    assert not working.is_alive()
    assert chat.run_id not in logs


def test_events_that_nobody_closes_expire():
    bus = memory_bus.MemoryBus()
    bus.close("ended")
    bus.publish("ended", ToolOutput("step", "late"))
    bus.publish("going", Changed())
    assert set(bus._logs) == {"ended", "going"}
    bus._last_heard["ended"] -= memory_bus.OPEN_SECONDS + 1
    bus.publish("new", Changed())
    assert set(bus._logs) == {"going", "new"}
    assert set(bus._last_heard) == {"going", "new"}
