"""Live events of runs. They only make pages quick: whatever is lost here is in the database."""

from functools import cache

from django.conf import settings

from runs.engine.live.events import Bus, Event
from runs.engine.live.memory import MemoryBus


@cache
def bus() -> Bus:
    if not settings.REDIS_URL:
        return MemoryBus()
    from runs.engine.live.streams import RedisBus

    return RedisBus(settings.REDIS_URL)


def publish(run_id: str, kind: str, text: str = "") -> None:
    bus().publish(run_id, Event(kind, text))
