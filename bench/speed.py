"""Loads the running product and, in the same run, the stand-in model server directly (Linux)."""

import argparse
import asyncio
import statistics
from collections.abc import Awaitable, Callable

import aiohttp

from bench import clients, usage
from bench.clients import CompletionsCaller, PageVisitor, TimedAnswer
from tests.support import services
from tests.support.launcher import Launcher
from tests.support.standin import TOKENS, charge_function, words

ROUNDS = 3
Caller = CompletionsCaller | PageVisitor


class Bench:
    """A running product with one GPT, and the callers whose answers are compared."""

    def __init__(
        self, http: aiohttp.ClientSession, model: services.StandIn, product: Launcher
    ) -> None:
        self.http = http
        self.model = model
        self.product = product
        self.server = product.launch_server()
        self.server.await_health()
        [gpt] = product.publish({})
        self.callers: dict[str, Caller] = {
            "direct": CompletionsCaller(http, f"{model.url}/v1", "stand-in"),
            "API": CompletionsCaller(http, f"{self.server.url}/v1", gpt.id, gpt.key),
            "page": PageVisitor(http, self.server.url, gpt.link_path),
        }

    @property
    def cpu_seconds(self) -> float:
        return usage.cpu_seconds(self.server.process)


async def ask(
    caller: Caller, at_once: int = 1, tokens: int = TOKENS, options: str = ""
) -> list[TimedAnswer]:
    """Asks several questions at once. An incomplete answer has no words and takes for ever."""
    calls = [caller.ask(f"tokens={tokens} {options}", f"w{tokens - 1}") for _ in range(at_once)]
    expected = "".join(words(tokens)).split()
    answers = []
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, TimedAnswer) and result.words == expected:
            answers.append(result)
        else:
            answers.append(TimedAnswer())
    return answers


def p95(answers: list[TimedAnswer]) -> float:
    return sorted(answer.last_seconds for answer in answers)[len(answers) * 95 // 100 - 1]


def count_complete(answers: list[TimedAnswer]) -> int:
    return len([answer for answer in answers if answer.words])


def completeness(answers: list[TimedAnswer]) -> str:
    return f"{count_complete(answers)} of {len(answers)} whole"


async def first_token(bench: Bench) -> None:
    print("One answer: median delay added to the first token, in ms")
    delays: dict[str, list[float]] = {name: [] for name in bench.callers if name != "direct"}
    for _ in range(ROUNDS):
        times: dict[str, list[float]] = {name: [] for name in bench.callers}
        for _ in range(15):
            for name, caller in bench.callers.items():
                [answer] = await ask(caller, tokens=3)
                times[name].append(answer.first_seconds)
                await asyncio.sleep(0.03)
        for name in delays:
            delays[name].append(statistics.median(times[name]) - statistics.median(times["direct"]))
    for name, rounds in delays.items():
        each = ", ".join(f"{1000 * seconds:.0f}" for seconds in rounds)
        print(f"  {name}: {1000 * statistics.median(rounds):.0f} ({each})")


async def crowd(bench: Bench, at_once: int) -> None:
    print(f"{at_once} answers at once: p95 time to the last token, over direct")
    answers: dict[str, list[TimedAnswer]] = {name: [] for name in bench.callers}
    p95s: dict[str, list[float]] = {name: [] for name in bench.callers}
    cpu_seconds = dict.fromkeys(bench.callers, 0.0)
    for _ in range(ROUNDS):
        for name, caller in bench.callers.items():
            before = bench.cpu_seconds
            batch = await ask(caller, at_once)
            cpu_seconds[name] += bench.cpu_seconds - before
            answers[name] += batch
            p95s[name].append(p95(batch))
    direct = p95s.pop("direct")
    print(f"  direct: {statistics.median(direct):.2f} s")
    for name, rounds in p95s.items():
        ratios = [seconds / base for seconds, base in zip(rounds, direct, strict=True)]
        each = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        line = f"  {name}: {statistics.median(ratios):.2f}x ({each}), {completeness(answers[name])}"
        if name != "peer":
            line += f", {1000 * cpu_seconds[name] / at_once / ROUNDS:.0f} ms of CPU each"
        print(line)
    peak = usage.peak_megabytes(bench.server.process)
    locked = bench.product.log.count("database is locked")
    print(f"  peak {peak:.0f} MB, “database is locked” {locked} times")


async def long_answers(bench: Bench) -> None:
    print("Long answers at 2,000 tokens a second: CPU for 20,000 tokens, over that for 5,000")
    for name, shape, paragraph_tokens in (
        ("API", "as one block", 0),
        ("page", "in paragraphs", 80),
        ("page", "as one block", 0),
    ):
        options = f"rate=2000 every={paragraph_tokens}"
        costs = []
        answers = []
        for tokens in (5000, 20_000):
            before = bench.cpu_seconds
            answers += await ask(bench.callers[name], tokens=tokens, options=options)
            costs.append(bench.cpu_seconds - before)
        short, long = costs
        print(f"  {name}, {shape}: {long / short:.1f}x ({long:.2f} s), {completeness(answers)}")


async def waiting_runs(bench: Bench) -> None:
    spec = {"functions": [charge_function(bench.model.url, confirm=True)]}
    # A blocked loop would not see the server close idle connections, and would reuse one.
    [gpt] = await asyncio.to_thread(bench.product.publish, spec)
    visitor = PageVisitor(bench.http, bench.server.url, gpt.link_path)

    async def pause(runs: int) -> int:
        paused = 0
        for _ in range(runs):
            run = await visitor.send("order-1 rate=1000")
            events = [html async for html in visitor.follow(run)]
            if clients.is_waiting(events[-1]):
                paused += 1
        return paused

    print("Runs that wait for approval")
    total = 0
    for runs in (25, 225):
        total += sum(await asyncio.gather(*(pause(runs) for _ in range(4))))
        print(f"  {total:,} wait: {usage.threads(bench.server.process)} threads")


async def scaled(bench: Bench) -> None:
    print("PostgreSQL, Redis and one web process: 300 answers of 20 tokens, 30 at a time")
    with (
        services.PostgreSQL() as postgresql,
        services.Redis() as redis,
        bench.model.product(DATABASE_URL=postgresql.database(), REDIS_URL=redis.url) as product,
    ):
        server = product.launch_server("--no-worker")
        for workers in (1, 2):
            product.launch("worker").await_output("is running")
            server.await_health()
            [gpt] = product.publish({})
            caller = CompletionsCaller(bench.http, f"{server.url}/v1", gpt.id, gpt.key)
            await ask(caller, at_once=30, tokens=2)
            rates = [await answers_per_second(caller) for _ in range(ROUNDS)]
            print(f"  {workers} worker(s): {statistics.median(rates):.0f} answers a second")


async def answers_per_second(caller: Caller) -> float:
    async def ask_in_turn() -> int:
        complete = 0
        for _ in range(10):
            complete += count_complete(await ask(caller, tokens=20, options="rate=1000"))
        return complete

    clock = asyncio.get_running_loop().time
    began = clock()
    counts = await asyncio.gather(*(ask_in_turn() for _ in range(30)))
    return sum(counts) / (clock() - began)


PARTS: dict[str, Callable[[Bench], Awaitable[None]]] = {
    "first": first_token,
    "waiting": waiting_runs,
    "100": lambda bench: crowd(bench, 100),
    "300": lambda bench: crowd(bench, 300),
    "long": long_answers,
    "scaled": scaled,
}
DEFAULT_PARTS = [name for name in PARTS if name != "scaled"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all but scaled")
    parser.add_argument("--peer", help="the base URL of another OpenAI-compatible server")
    parser.add_argument("--peer-model", default="stand-in")
    parser.add_argument("--peer-key", default="none")
    parser.add_argument("--port", type=int, default=0, help="the stand-in's, for a peer to call")
    parser.add_argument(
        "--api",
        default="chat",
        choices=["chat", "anthropic"],
        help="the product's, to the stand-in",
    )
    args = parser.parse_args()
    for part in args.parts:
        if part not in PARTS:
            parser.error(f"there is no part {part}")
    return args


async def main() -> None:
    args = parse_arguments()
    with (
        services.StandIn(args.port) as model,
        model.product(GPTSMITH_MODEL_API=args.api) as product,
    ):
        async with clients.session() as http:
            bench = Bench(http, model, product)
            if args.peer:
                url = args.peer.rstrip("/")
                bench.callers["peer"] = CompletionsCaller(http, url, args.peer_model, args.peer_key)
            # The first answers pay for imports and connections.
            for caller in bench.callers.values():
                await ask(caller, at_once=2, tokens=2)
            for part in args.parts or DEFAULT_PARTS:
                await PARTS[part](bench)


if __name__ == "__main__":
    asyncio.run(main())
