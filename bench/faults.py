"""The processes of a chaos run, and what is done to them."""

import asyncio
import random
import signal
import sqlite3
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing, suppress
from typing import Any

import psycopg
import redis
from celery import Celery
from kombu.exceptions import OperationalError

from tests.support import services
from tests.support.services import Process

# Longer than a lease.
FREEZE_SECONDS = 16
GIVE_UP_SECONDS = 60
WORKING = "SELECT id, epoch FROM engine_run WHERE status IN ('queued', 'running')"


class Stage:
    def __init__(self, stack: ExitStack, model: str, is_default: bool) -> None:
        self.caused, self.resumed = Counter[str](), list[float]()
        self._is_default, self._ailing = is_default, set[Process]()
        urls = {}
        if not is_default:
            self.postgresql = stack.enter_context(services.PostgreSQL())
            self.redis = stack.enter_context(services.Redis())
            urls = {"DATABASE_URL": self.postgresql.database(), "REDIS_URL": self.redis.url}
        self.product = product = stack.enter_context(services.Product(model, **urls))
        webs = [product.serve()] if is_default else [product.serve("--no-worker") for _ in "12"]
        self.webs, self.sites = [web for web, _ in webs], [site for _, site in webs]
        self.workers = self.webs if is_default else [product.launch("worker") for _ in "12"]
        for site in self.sites:
            product.await_health(site)

    def query(self, sql: str) -> list[Any]:
        database: Any = (
            sqlite3.connect(self.product.folder / "data/gptsmith.sqlite3")
            if self._is_default
            else psycopg.connect(self.product.env["DATABASE_URL"])
        )
        with closing(database):
            return list(database.execute(sql).fetchall())

    def working(self) -> set[tuple[str, int]]:
        return set(self.query(WORKING))

    async def cause(self, chance: random.Random, rounds: int) -> None:
        """Faults overlap: the next begins a few seconds after the last one did."""
        faults: dict[str, Callable[[], Awaitable[None]]] = {
            "worker killed": lambda: self._kill(self.workers, chance),
            "worker frozen": lambda: self._freeze(chance),
        }
        if not self._is_default:
            faults["web killed"] = lambda: self._kill(self.webs, chance)
            faults["Redis emptied"] = self._empty_redis
            faults["Redis restarted"] = lambda: self._restart(self.redis.server, signal.SIGKILL)
            faults["PostgreSQL restarted"] = lambda: self._restart(
                self.postgresql.server, signal.SIGQUIT
            )
        echo = asyncio.create_task(self._deliver_twice())
        for _ in range(rounds):
            under_way = []
            for name in chance.sample(list(faults), len(faults)):
                await asyncio.sleep(chance.uniform(3, 5))
                self.caused[name] += 1
                under_way.append(asyncio.ensure_future(faults[name]()))
                # A single process can have only one thing wrong with it.
                await asyncio.gather(*under_way * self._is_default)
            await asyncio.gather(*under_way)
        echo.cancel()

    def _victim(self, among: list[Process], chance: random.Random) -> Process:
        self._ailing.add(victim := chance.choice([p for p in among if p not in self._ailing]))
        return victim

    async def _kill(self, among: list[Process], chance: random.Random) -> None:
        victim, began = self._victim(among, chance), time.monotonic()
        victim.stop()
        victim.start()
        await self._time_resumption(began)
        self._ailing.remove(victim)

    async def _freeze(self, chance: random.Random) -> None:
        victim, began = self._victim(self.workers, chance), time.monotonic()
        victim.process.send_signal(signal.SIGSTOP)
        # The only process can resume nothing until it thaws.
        began += FREEZE_SECONDS * self._is_default
        timing = asyncio.create_task(self._time_resumption(began))
        await asyncio.sleep(FREEZE_SECONDS)
        victim.process.send_signal(signal.SIGCONT)
        await timing
        self._ailing.remove(victim)

    async def _empty_redis(self) -> None:
        while True:
            with suppress(redis.RedisError):
                await asyncio.to_thread(redis.from_url(self.redis.url).flushall)
                return

    async def _restart(self, server: Process, how: int) -> None:
        await asyncio.to_thread(server.stop, how)
        await asyncio.sleep(1)
        server.start()

    async def _look(self) -> set[tuple[str, int]]:
        while True:
            with suppress(psycopg.OperationalError):
                return await asyncio.to_thread(self.working)
            await asyncio.sleep(0.2)

    async def _time_resumption(self, began: float) -> None:
        """Until each run that was under way has been claimed again, has ended or waits."""
        stranded = await self._look()
        while stranded and time.monotonic() < began + GIVE_UP_SECONDS:
            await asyncio.sleep(0.3)
            stranded &= await self._look()
        self.resumed.append(time.monotonic() - began)

    async def _deliver_twice(self) -> None:
        if self._is_default:
            return
        app = Celery(broker=self.redis.url)
        app.conf.broker_transport_options = {"global_keyprefix": "gptsmith:", "max_retries": 0}
        sent = set[str]()
        while True:
            await asyncio.sleep(0.5)
            for run in {run for run, _ in await self._look()} - sent:
                with suppress(OperationalError):
                    task = "runs.engine.tasks.work"
                    await asyncio.to_thread(app.send_task, task, [run], queue="chats", retry=False)
                    sent.add(run)
                    self.caused["tasks sent twice"] += 1
