"""Live events of runs. They only make pages quick: whatever is lost here is in the database."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache

from django.conf import settings

from builder.lib.stream_pacing import StreamPacer
from builder.providers.deltas import Delta, DeltaListener, Reset
from runs.engine.live.events import Bus, Changed, DeltaNumber, LiveEvent, has_text
from runs.engine.live.memory_bus import MemoryBus

_pacer = StreamPacer(0.001)


@cache
def bus() -> Bus:
    if not settings.REDIS_URL:
        return MemoryBus()
    # A server with no Redis starts sooner for not importing its client.
    from runs.engine.live.redis_bus import RedisBus

    return RedisBus(settings.REDIS_URL)


def publish(run_id: str, event: LiveEvent) -> None:
    bus().publish(run_id, event)


def delta_publisher(run_id: str, epoch: int) -> DeltaListener:
    """A listener that numbers a model's deltas and publishes them."""
    since_reset = 0

    def publish_delta(delta: Delta) -> None:
        nonlocal since_reset
        since_reset = 0 if isinstance(delta, Reset) else since_reset + 1
        bus().publish(run_id, delta, DeltaNumber(epoch, since_reset))

    return publish_delta


async def follow(run_id: str, min_pause: float = 0) -> AsyncGenerator[list[LiveEvent]]:
    """A run's events in batches, which grow larger the more streams are open."""
    with _pacer.open_stream():
        async with aclosing(bus().follow(run_id)) as batches:
            async for batch in batches:
                # A change sends its follower to the database, and words need not wait for that.
                change_at = _first_change(batch)
                if any(map(has_text, batch[:change_at])):
                    yield batch[:change_at]
                    batch = batch[change_at:]
                yield batch
                if any(map(has_text, batch)):
                    await _pacer.pause(min_pause)


def _first_change(batch: list[LiveEvent]) -> int:
    """The position of the first `Changed`, or 0 if there is none."""
    for position, event in enumerate(batch):
        if isinstance(event, Changed):
            return position
    return 0
