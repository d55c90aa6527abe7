"""The processes of a chaos run, and the faults that are caused in them."""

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
from tests.support.processes import LoggedProcess

# Longer than a lease.
FREEZE_SECONDS = 16
GIVE_UP_SECONDS = 60
ACTIVE_RUNS = "SELECT id, epoch FROM engine_run WHERE status IN ('queued', 'running')"
WORK_TASK = "runs.engine.tasks.work"


class Deployment:
    """One process on SQLite or, if scaled, two servers and two workers on PostgreSQL and Redis."""

    def __init__(self, stack: ExitStack, model: services.StandIn, is_scaled: bool) -> None:
        self.is_scaled = is_scaled
        if is_scaled:
            self.postgresql = stack.enter_context(services.PostgreSQL())
            self.redis = stack.enter_context(services.Redis())
            self.product = stack.enter_context(
                model.product(DATABASE_URL=self.postgresql.database(), REDIS_URL=self.redis.url)
            )
            self.servers = [self.product.launch_server("--no-worker") for _ in range(2)]
            self.workers = [self.product.launch("worker") for _ in range(2)]
        else:
            self.product = stack.enter_context(model.product())
            self.servers = [self.product.launch_server()]
            self.workers = [self.servers[0].process]
        for server in self.servers:
            server.await_health()

    def query(self, sql: str) -> list[Any]:
        database: Any
        if self.is_scaled:
            database = psycopg.connect(self.product.env["DATABASE_URL"])
        else:
            database = sqlite3.connect(self.product.data / "gptsmith.sqlite3")
        with closing(database):
            return list(database.execute(sql).fetchall())

    def active_runs(self) -> set[tuple[str, int]]:
        """The id and epoch of each run that is queued or running."""
        return set(self.query(ACTIVE_RUNS))


class FaultInjector:
    """Breaks a deployment in a seeded order, and times how long its work takes to resume."""

    def __init__(self, deployment: Deployment, seed: int) -> None:
        self.counts = Counter[str]()
        self.resume_seconds: list[float] = []
        self._deployment = deployment
        self._chance = random.Random(seed)
        self._broken = set[LoggedProcess]()

    async def run(self, rounds: int) -> None:
        """Causes each fault once a round. The next begins a few seconds after the last one did."""
        faults = self._faults()
        duplicates = asyncio.create_task(self._deliver_tasks_twice())
        for _ in range(rounds):
            under_way = []
            for name in self._chance.sample(list(faults), len(faults)):
                await asyncio.sleep(self._chance.uniform(3, 5))
                self.counts[name] += 1
                under_way.append(asyncio.ensure_future(faults[name]()))
                # A single process can have only one thing wrong with it.
                if not self._deployment.is_scaled:
                    await asyncio.gather(*under_way)
            await asyncio.gather(*under_way)
        duplicates.cancel()

    def _faults(self) -> dict[str, Callable[[], Awaitable[None]]]:
        deployment = self._deployment
        faults: dict[str, Callable[[], Awaitable[None]]] = {
            "worker killed": lambda: self._kill(deployment.workers),
            "worker frozen": self._freeze_worker,
        }
        if deployment.is_scaled:
            faults |= {
                "web killed": lambda: self._kill([server.process for server in deployment.servers]),
                "Redis emptied": self._empty_redis,
                "Redis restarted": lambda: _restart(deployment.redis.server, signal.SIGKILL),
                "PostgreSQL restarted": lambda: _restart(
                    deployment.postgresql.server, signal.SIGQUIT
                ),
            }
        return faults

    def _choose_victim(self, processes: list[LoggedProcess]) -> LoggedProcess:
        victim = self._chance.choice([each for each in processes if each not in self._broken])
        self._broken.add(victim)
        return victim

    async def _kill(self, processes: list[LoggedProcess]) -> None:
        victim = self._choose_victim(processes)
        began = time.monotonic()
        victim.stop()
        victim.start()
        await self._time_resumption(began)
        self._broken.remove(victim)

    async def _freeze_worker(self) -> None:
        victim = self._choose_victim(self._deployment.workers)
        began = time.monotonic()
        victim.popen.send_signal(signal.SIGSTOP)
        # The only process can resume nothing until it thaws.
        if not self._deployment.is_scaled:
            began += FREEZE_SECONDS
        timing = asyncio.create_task(self._time_resumption(began))
        await asyncio.sleep(FREEZE_SECONDS)
        victim.popen.send_signal(signal.SIGCONT)
        await timing
        self._broken.remove(victim)

    async def _empty_redis(self) -> None:
        while True:
            with suppress(redis.RedisError):
                await asyncio.to_thread(redis.from_url(self._deployment.redis.url).flushall)
                return

    async def _active_runs(self) -> set[tuple[str, int]]:
        """The deployment's active runs, as soon as its database is up."""
        while True:
            with suppress(psycopg.OperationalError):
                return await asyncio.to_thread(self._deployment.active_runs)
            await asyncio.sleep(0.2)

    async def _time_resumption(self, began: float) -> None:
        """Waits until each run that was under way has been claimed again, has ended or waits."""
        stranded = await self._active_runs()
        while stranded and time.monotonic() < began + GIVE_UP_SECONDS:
            await asyncio.sleep(0.3)
            stranded &= await self._active_runs()
        self.resume_seconds.append(time.monotonic() - began)

    async def _deliver_tasks_twice(self) -> None:
        if not self._deployment.is_scaled:
            return
        app = Celery(broker=self._deployment.redis.url)
        app.conf.broker_transport_options = {"global_keyprefix": "gptsmith:", "max_retries": 0}
        sent = set[str]()
        while True:
            await asyncio.sleep(0.5)
            for run in {run for run, _epoch in await self._active_runs()} - sent:
                with suppress(OperationalError):
                    await asyncio.to_thread(
                        app.send_task, WORK_TASK, [run], queue="chats", retry=False
                    )
                    sent.add(run)
                    self.counts["tasks sent twice"] += 1


async def _restart(server: LoggedProcess, signal_number: int) -> None:
    await asyncio.to_thread(server.stop, signal_number)
    await asyncio.sleep(1)
    server.start()
