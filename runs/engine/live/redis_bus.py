"""The bus between processes: a Redis stream for each run."""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncGenerator
from queue import SimpleQueue
from typing import Any

import redis
import redis.asyncio

from runs.engine.live.events import OPEN_SECONDS, QUIET_SECONDS, Event

logger = logging.getLogger(__name__)

CLOSED_SECONDS = 10
UNTRUSTED = (
    "Its certificate must be valid for the host in REDIS_URL. If a private authority signed it, "
    "add ?ssl_ca_certs=/path/to/ca.pem to the URL."
)


class GapFilter:
    """Words with a hole before them, where Redis lost some, are not shown. Nor are those of a
    worker that was replaced. The whole answer still comes from the database, at its end."""

    def __init__(self) -> None:
        self._epoch, self._next = 0, 0

    def admits(self, event: Event) -> bool:
        if not event.place:
            return True
        epoch, number = event.place
        if event.place != (self._epoch, self._next) and (number or epoch < self._epoch):
            return False
        self._epoch, self._next = epoch, number + 1
        return True


class RedisBus:
    def __init__(self, url: str) -> None:
        self._url = url
        self._outbox: SimpleQueue[tuple[str, Event, int]] = SimpleQueue()
        threading.Thread(target=self._send, name="live", daemon=True).start()

    def publish(self, run_id: str, event: Event) -> None:
        self._outbox.put((_key(run_id), event, OPEN_SECONDS))

    def close(self, run_id: str) -> None:
        self._outbox.put((_key(run_id), Event("changed"), CLOSED_SECONDS))

    def forget(self, run_id: str) -> None:
        """A worker elsewhere may be adding to the stream, so it is left to expire."""

    async def follow(self, run_id: str) -> AsyncGenerator[list[Event]]:
        last, block, order = b"0", QUIET_SECONDS * 1000, GapFilter()
        async with redis.asyncio.from_url(self._url, socket_timeout=2 * QUIET_SECONDS) as client:
            while True:
                try:
                    reply: Any = await client.xread({_key(run_id): last}, block=block)
                except redis.RedisError:
                    reply = None
                    await asyncio.sleep(1)
                entries = reply[0][1] if reply else []
                last = entries[-1][0] if entries else last
                yield list(filter(order.admits, (_event(fields) for _, fields in entries)))

    def problem(self) -> str:
        try:
            self._connect().ping()
        except (redis.RedisError, ValueError, TypeError) as error:
            problem = f"Cannot use the Redis server that REDIS_URL names: {error}"
            return f"{problem} {UNTRUSTED}" if "CERTIFICATE_VERIFY_FAILED" in problem else problem
        return ""

    def _connect(self) -> redis.Redis:
        return redis.Redis.from_url(self._url, socket_timeout=5, socket_connect_timeout=5)

    def _send(self) -> None:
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


def _write(client: redis.Redis, batch: list[tuple[str, Event, int]]) -> None:
    pipeline = client.pipeline(transaction=False)
    for key, event, _ in batch:
        pipeline.xadd(key, {"event": json.dumps([event.kind, event.text, event.place])})
    for key, seconds in {key: seconds for key, _, seconds in batch}.items():
        pipeline.expire(key, seconds)
    pipeline.execute()


def _key(run_id: str) -> str:
    return f"gptsmith:live:{run_id}"


def _event(fields: dict[bytes, bytes]) -> Event:
    kind, text, place = json.loads(fields[b"event"])
    return Event(kind, text, place and tuple(place))
