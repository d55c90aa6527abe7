"""Live events of runs. They only make pages quick: whatever is lost here is in the database."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from functools import cache

from django.conf import settings

from builder.lib.stream_pacing import StreamPacer
from runs.engine.live.events import Bus, Event
from runs.engine.live.memory_bus import MemoryBus

_followers = StreamPacer(0.001)


@cache
def bus() -> Bus:
    if not settings.REDIS_URL:
        return MemoryBus()
    from runs.engine.live.redis_bus import RedisBus

    return RedisBus(settings.REDIS_URL)


def listener(run_id: str, epoch: int) -> Callable[[str, str], None]:
    """For an `Assembly`."""
    number = 0

    def tell(kind: str, text: str) -> None:
        nonlocal number
        number = 0 if kind == "reset" else number + 1
        bus().publish(run_id, Event(kind, text, (epoch, number)))

    return tell


async def follow(run_id: str, least_pause: float = 0) -> AsyncGenerator[list[Event]]:
    """As `Bus.follow`, paced."""
    with _followers.joined():
        async with aclosing(bus().follow(run_id)) as batches:
            async for batch in batches:
                # A change sends its follower to the database, and words need not wait for that.
                at = next((n for n, event in enumerate(batch) if event.kind == "changed"), 0)
                if any(event.text for event in batch[:at]):
                    yield batch[:at]
                    batch = batch[at:]
                yield batch
                if any(event.text for event in batch):
                    await _followers.pause(least_pause)


def publish(run_id: str, kind: str, text: str = "") -> None:
    bus().publish(run_id, Event(kind, text))
