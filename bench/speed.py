"""Loads the running product and, in the same run, the stand-in model server directly (Linux)."""

import argparse
import asyncio
import os
import re
import statistics
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from pathlib import Path

import aiohttp

from bench import clients
from bench.clients import Answer, Program, Visitor
from tests.support import services
from tests.support.standin import TOKENS, charging, words

ROUNDS = 3
Asker = Program | Visitor


class Bench:
    def __init__(self, http: aiohttp.ClientSession, model: str, product: services.Product) -> None:
        self.http, self.model, self.product = http, model, product
        self.server, self.site = product.serve()
        product.await_health(self.site)
        self.askers = {"direct": Program(http, f"{model}/v1", "stand-in")} | self.gpt()

    def gpt(self, **spec: object) -> dict[str, Asker]:
        return askers(self.http, self.product, self.site, **spec)

    def status(self, name: str) -> int:
        status = Path(f"/proc/{self.server.process.pid}/status").read_text()
        return int(re.findall(rf"{name}:\s+(\d+)", status)[0])

    @property
    def cpu(self) -> float:
        fields = Path(f"/proc/{self.server.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def askers(
    http: aiohttp.ClientSession, product: services.Product, site: str, **spec: object
) -> dict[str, Asker]:
    [(gpt, link, key)] = product.publish(spec)
    return {"API": Program(http, f"{site}/v1", gpt, key), "page": Visitor(http, site, link)}


async def ask(asker: Asker, at_once: int, tokens: int = TOKENS, more: str = "") -> list[Answer]:
    """An answer that is not whole takes for ever."""
    calls = (asker.ask(f"tokens={tokens} {more}", f"w{tokens - 1}") for _ in range(at_once))
    whole = "".join(words(tokens)).split()
    answers = await asyncio.gather(*calls, return_exceptions=True)
    return [a if isinstance(a, Answer) and a.words == whole else Answer() for a in answers]


def p95(answers: list[Answer]) -> float:
    return sorted(answer.last for answer in answers)[len(answers) * 95 // 100 - 1]


def whole(answers: list[Answer]) -> str:
    return f"{sum(bool(answer.words) for answer in answers)} of {len(answers)} whole"


async def first(bench: Bench) -> None:
    print("One answer: median delay added to the first token, in ms")
    added: dict[str, list[float]] = {name: [] for name in bench.askers}
    for _ in range(ROUNDS):
        times: dict[str, list[float]] = {name: [] for name in added}
        for name in [*added] * 15:
            times[name].append((await ask(bench.askers[name], 1, 3))[0].first)
            await asyncio.sleep(0.03)
        for name, taken in times.items():
            added[name].append(statistics.median(taken) - statistics.median(times["direct"]))
    for name, rounds in list(added.items())[1:]:
        each = ", ".join(f"{1000 * seconds:.0f}" for seconds in rounds)
        print(f"  {name}: {1000 * statistics.median(rounds):.0f} ({each})")


async def crowd(bench: Bench, at_once: int) -> None:
    print(f"{at_once} answers at once: p95 time to the last token, over direct")
    rounds: dict[str, list[list[Answer]]] = {name: [] for name in bench.askers}
    cpu = dict.fromkeys(rounds, 0.0)
    for name in [*rounds] * ROUNDS:
        before = bench.cpu
        rounds[name].append(await ask(bench.askers[name], at_once))
        cpu[name] += 1000 * (bench.cpu - before) / at_once / ROUNDS
    direct = list(map(p95, rounds.pop("direct")))
    print(f"  direct: {statistics.median(direct):.2f} s")
    for name, answers in rounds.items():
        ratios = [p95(theirs) / base for theirs, base in zip(answers, direct, strict=True)]
        each, every = ", ".join(f"{r:.2f}" for r in ratios), [a for some in answers for a in some]
        cost = f", {cpu[name]:.0f} ms of CPU each" * (name != "peer")
        print(f"  {name}: {statistics.median(ratios):.2f}x ({each}), {whole(every)}{cost}")
    locked = bench.product.log.count("database is locked")
    print(f"  peak {bench.status('VmHWM') / 1024:.0f} MB, “database is locked” {locked} times")


async def long(bench: Bench) -> None:
    print("Long answers at 2,000 tokens a second: CPU for 20,000 tokens, over that for 5,000")
    for name, every in (("API", 0), ("page", 80), ("page", 0)):
        costs, answers = [], []
        for tokens in (5000, 20_000):
            before = bench.cpu
            answers += await ask(bench.askers[name], 1, tokens, f"rate=2000 every={every}")
            costs.append(bench.cpu - before)
        shape = "in paragraphs" if every else "as one block"
        print(f"  {name}, {shape}: {costs[1] / costs[0]:.1f}x ({costs[1]:.2f} s), {whole(answers)}")


async def waiting(bench: Bench) -> None:
    page = bench.gpt(functions=[charging(bench.model, confirm=True)])["page"]
    assert isinstance(page, Visitor)

    async def pause(runs: int) -> int:
        paused = 0
        for _ in range(runs):
            seen = [html async for html in page.follow(await page.send("order-1 rate=1000"))]
            paused += 'class="run waiting' in seen[-1]
        return paused

    print("Runs that wait for approval")
    total = 0
    for runs in (25, 225):
        total += sum(await asyncio.gather(*(pause(runs) for _ in range(4))))
        print(f"  {total:,} wait: {bench.status('Threads')} threads")


async def scaled(bench: Bench) -> None:
    print("PostgreSQL, Redis and one web process: 300 answers of 20 tokens, 30 at a time")
    with services.PostgreSQL() as postgresql, services.Redis() as redis:
        urls = {"DATABASE_URL": postgresql.database(), "REDIS_URL": redis.url}
        with services.Product(bench.model, **urls) as product:
            site = product.serve("--no-worker")[1]
            for workers in (1, 2):
                worker = product.launch("worker")
                services.until(lambda: "is running" in worker.log.read_text())  # noqa: B023
                product.await_health(site)
                api = askers(bench.http, product, site)["API"]
                await ask(api, 30, 2)
                rates = [await throughput(api) for _ in range(ROUNDS)]
                print(f"  {workers} worker(s): {statistics.median(rates):.0f} answers a second")


async def throughput(asker: Asker) -> float:
    async def in_turn() -> int:
        return sum([bool((await ask(asker, 1, 20, "rate=1000"))[0].words) for _ in range(10)])

    began = (clock := asyncio.get_running_loop().time)()
    return sum(await asyncio.gather(*(in_turn() for _ in range(30)))) / (clock() - began)


PARTS: dict[str, Callable[[Bench], Awaitable[None]]] = {
    "first": first,
    "waiting": waiting,
    "100": lambda bench: crowd(bench, 100),
    "300": lambda bench: crowd(bench, 300),
    "long": long,
    "scaled": scaled,
}


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all but scaled")
    parser.add_argument("--peer", help="the base URL of another OpenAI-compatible server")
    parser.add_argument("--peer-model", default="stand-in")
    parser.add_argument("--peer-key", default="none")
    parser.add_argument("--port", type=int, default=0, help="the stand-in's, for a peer to call")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    with ExitStack() as stack:
        model = stack.enter_context(services.StandIn(given.port)).url
        async with clients.session() as http:
            bench = Bench(http, model, stack.enter_context(services.Product(model)))
            if given.peer:
                peer = Program(http, given.peer.rstrip("/"), given.peer_model, given.peer_key)
                bench.askers["peer"] = peer
            for asker in bench.askers.values():
                await ask(asker, 2, 2)
            for part in given.parts or list(PARTS)[:-1]:
                await PARTS[part](bench)


if __name__ == "__main__":
    asyncio.run(main())
