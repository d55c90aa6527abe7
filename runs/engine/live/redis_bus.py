"""The bus between processes: a Redis stream for each run."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncGenerator
from dataclasses import dataclass, fields
from queue import SimpleQueue
from typing import Any, get_args

import redis
import redis.asyncio

from runs.engine.live.events import OPEN_SECONDS, QUIET_SECONDS, Changed, DeltaNumber, LiveEvent

logger = logging.getLogger(__name__)

CLOSED_SECONDS = 10
EVENT_CLASSES = {event_class.__name__: event_class for event_class in get_args(LiveEvent)}
UNTRUSTED = (
    "Its certificate must be valid for the host in REDIS_URL. If a private authority signed it, "
    "add ?ssl_ca_certs=/path/to/ca.pem to the URL."
)


class GapFilter:
    """Holds back deltas that follow a gap, and those of a worker that was replaced.

    Redis can lose some. The whole answer still comes from the database, when it has ended.
    """

    def __init__(self) -> None:
        self._expected = DeltaNumber(epoch=0, since_reset=0)

    def admits(self, number: DeltaNumber | None) -> bool:
        if number is None:
            return True
        is_fresh_start = number.since_reset == 0 and number.epoch >= self._expected.epoch
        if number != self._expected and not is_fresh_start:
            return False
        self._expected = DeltaNumber(number.epoch, number.since_reset + 1)
        return True


@dataclass(frozen=True, slots=True)
class OutgoingEvent:
    run_id: str
    event: LiveEvent
    number: DeltaNumber | None
    # How long Redis is to keep the run's stream from now on.
    keep_seconds: int


class RedisBus:
    """A `Bus` whose one thread sends events in batches, so that publishing never waits."""

    def __init__(self, url: str) -> None:
        self._url = url
        self._outbox: SimpleQueue[OutgoingEvent] = SimpleQueue()
        threading.Thread(target=self._send_for_ever, name="live", daemon=True).start()

    def publish(self, run_id: str, event: LiveEvent, number: DeltaNumber | None = None) -> None:
        self._outbox.put(OutgoingEvent(run_id, event, number, OPEN_SECONDS))

    def close(self, run_id: str) -> None:
        self._outbox.put(OutgoingEvent(run_id, Changed(), None, CLOSED_SECONDS))

    def forget(self, run_id: str) -> None:
        """Leaves the stream to expire, as a worker elsewhere may be adding to it."""

    async def follow(self, run_id: str) -> AsyncGenerator[list[LiveEvent]]:
        last_id = b"0"
        gaps = GapFilter()
        async with redis.asyncio.from_url(self._url, socket_timeout=2 * QUIET_SECONDS) as client:
            while True:
                batch = []
                for entry_id, entry in await _read(client, _key(run_id), after=last_id):
                    last_id = entry_id
                    event, number = _decode(entry[b"event"])
                    if gaps.admits(number):
                        batch.append(event)
                yield batch

    def problem(self) -> str:
        try:
            self._connect().ping()
        except (redis.RedisError, ValueError, TypeError) as error:
            problem = f"Cannot use the Redis server that REDIS_URL names: {error}"
            if "CERTIFICATE_VERIFY_FAILED" in problem:
                return f"{problem} {UNTRUSTED}"
            return problem
        return ""

    def _connect(self) -> redis.Redis:
        return redis.Redis.from_url(self._url, socket_timeout=5, socket_connect_timeout=5)

    def _send_for_ever(self) -> None:
        client = None
        while True:
            batch = [self._outbox.get()]
            batch += [self._outbox.get() for _ in range(self._outbox.qsize())]
            try:
                client = client or self._connect()
                _write(client, batch)
            except redis.RedisError as error:
                logger.warning("Live events were dropped: %s", error)
            except Exception:
                logger.exception("Live events were dropped")


async def _read(client: Any, key: str, after: bytes) -> list[tuple[bytes, dict[bytes, bytes]]]:
    """The entries of a stream after this id. There are none after a silence or a failure."""
    try:
        streams = await client.xread({key: after}, block=QUIET_SECONDS * 1000)
    except redis.RedisError:
        await asyncio.sleep(1)
        return []
    return [entry for _key, entries in streams or [] for entry in entries]


def _write(client: redis.Redis, batch: list[OutgoingEvent]) -> None:
    pipeline = client.pipeline(transaction=False)
    keep_seconds = {}
    for outgoing in batch:
        key = _key(outgoing.run_id)
        pipeline.xadd(key, {"event": _encode(outgoing.event, outgoing.number)})
        keep_seconds[key] = outgoing.keep_seconds
    for key, seconds in keep_seconds.items():
        pipeline.expire(key, seconds)
    pipeline.execute()


def _key(run_id: str) -> str:
    return f"gptsmith:events:{run_id}"


def _encode(event: LiveEvent, number: DeltaNumber | None) -> str:
    values = [getattr(event, field.name) for field in fields(event)]
    return json.dumps([type(event).__name__, values, number])


def _decode(encoded: bytes) -> tuple[LiveEvent, DeltaNumber | None]:
    class_name, values, number = json.loads(encoded)
    event = EVENT_CLASSES[class_name](*values)
    return event, DeltaNumber(*number) if number else None
