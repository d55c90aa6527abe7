import random

import pytest

from runs.api.following import Heard
from runs.engine.live.events import Event
from runs.engine.live.streams import Order


def written(epoch):
    words = [Event("text", f"{epoch}.{n} ", (epoch, n)) for n in range(1, 20)]
    return [Event("reset", "", (epoch, 0)), *words]


@pytest.mark.parametrize("seed", range(50))
def test_what_is_shown_is_always_the_start_of_one_try(seed):
    chance, tries, order, shown = random.Random(seed), [written(1), written(2)], Order(), []
    while any(tries):
        event = chance.choice([events for events in tries if events]).pop(0)
        is_lost = chance.random() < 0.05
        if not is_lost and order.admits(event):
            assert not shown or event.place[0] >= shown[0].place[0]
            shown = [event] if event.kind == "reset" else [*shown, event]
            assert shown == written(shown[0].place[0])[: len(shown)]


def test_half_an_emoji_waits_for_its_other_half():
    heard = Heard()
    heard.pieces += ["Hi ", "\ud83d"]
    assert heard.take() == "Hi "
    heard.pieces += ["\ude00"]
    assert heard.take() == "😀"
