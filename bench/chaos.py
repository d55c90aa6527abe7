"""People chat with all six architectures while the product's processes are killed around them.

It exits with 1 if a message is lost, a run is stuck, a charge is repeated unasked, a stream ends
differently from the stored answer, or work takes over 20 seconds to resume.
"""

import argparse
import asyncio
import html
import random
import re
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import aiohttp

from bench import clients
from bench.clients import PageVisitor
from bench.faults import Deployment, FaultInjector
from tests.support import services
from tests.support.standin import charge_function, words

PEOPLE = 20
TOKENS = 40
RESUME_SECONDS = 20
STUCK_SECONDS = 120
RELOAD_CHANCE = 0.03
CONNECTION_ERRORS = (aiohttp.ClientError, TimeoutError)
STORED_RUNS = """
SELECT run.id, run.status, question.text, answer.text, run.error FROM engine_run run
JOIN engine_message answer ON answer.id = run.answer_id
JOIN engine_message question ON question.id = answer.parent_id"""


def specs(shop_url: str) -> dict[str, dict[str, Any]]:
    """A GPT of each architecture.

    All charge once, except `single`, which can call nothing. The agent asks first.
    """
    charge = {"name": "paid", "kind": "call", "tool": "charge"}
    search = {"name": "passages", "kind": "search", "text": "{{question}}"}
    write = {"name": "reply", "kind": "reply", "write": True, "text": "{{question}}"}
    options = [{"name": "charge", "to": "paid"}, {"name": "again", "to": "passages", "times": 1}]
    choose = {"name": "judge", "kind": "choose", "text": "{{question}}", "options": options}
    steps_by_kind = {
        "code": [
            charge | {"arguments": {"order": "{{question}}"}},
            write | {"write": False, "text": "".join(words(TOKENS))},
        ],
        "single": [],
        "chain": [search, charge | {"fill": True}, write],
        "router": [],
        "machine": [search, choose | {"default": "charge"}, charge | {"fill": True}, write],
        "agent": [],
    }
    return {
        kind: {
            "architecture": {"kind": kind, "steps": steps},
            "functions": [charge_function(shop_url, confirm=kind == "agent")],
            "knowledge": ["An order is charged once."],
        }
        for kind, steps in steps_by_kind.items()
    }


@dataclass
class SentMessage:
    """A message, and what its sender saw of it. It has a `run` once the product accepts it."""

    architecture: str
    order: str
    run: str = ""
    final_event: str = ""
    connections: int = 0
    # The cards on which the sender allowed a charge to be sent again.
    allowed_repeats: set[str] = field(default_factory=set)

    @property
    def text(self) -> str:
        return f"{self.order} tokens={TOKENS}"


@dataclass
class StoredRun:
    """A row of STORED_RUNS."""

    id: str
    status: str
    question: str
    answer: str
    error: str


class People:
    """Visitors who send messages to each link in turn, and follow each answer to its end."""

    def __init__(
        self, http: aiohttp.ClientSession, sites: list[str], link_paths: dict[str, str]
    ) -> None:
        self.messages: list[SentMessage] = []
        self._http = http
        self._sites = sites
        self._link_paths = link_paths

    @property
    def accepted(self) -> list[SentMessage]:
        return [message for message in self.messages if message.run]

    async def keep_asking(
        self, chance: random.Random, min_runs: int, faults: asyncio.Task[None]
    ) -> None:
        """Acts as one person, until there are enough runs and the faults are over."""
        architectures = list(self._link_paths)
        while len(self.accepted) < min_runs or not faults.done():
            number = len(self.messages)
            message = SentMessage(architectures[number % len(architectures)], f"order-{number}")
            self.messages.append(message)
            link_path = self._link_paths[message.architecture]
            visitor = PageVisitor(self._http, chance.choice(self._sites), link_path)
            with suppress(*CONNECTION_ERRORS):
                message.run = await visitor.send(message.text)
                async with asyncio.timeout(STUCK_SECONDS):
                    await self._follow_to_end(visitor, message, chance)
            await asyncio.sleep(chance.random())

    async def _follow_to_end(
        self, visitor: PageVisitor, message: SentMessage, chance: random.Random
    ) -> None:
        while not message.final_event:
            visitor.site = chance.choice(self._sites)
            last_event = ""
            try:
                async for event in visitor.follow(message.run):
                    last_event = event
                    if chance.random() < RELOAD_CHANCE:
                        break
                message.connections += 1
                if clients.is_waiting(last_event):
                    await _answer_card(visitor, message, last_event, chance)
                elif "<article" in last_event:
                    message.final_event = last_event
            except CONNECTION_ERRORS:
                if last_event:
                    message.connections += 1
                await asyncio.sleep(0.5)


async def _answer_card(
    visitor: PageVisitor, message: SentMessage, event: str, chance: random.Random
) -> None:
    """Allows a first charge. Whether to send one again is left to chance."""
    card = re.findall(r'hx-post="(/runs/\w+/steps/[^"]+)"', event)[0]
    choice = chance.choice(["allow", "deny"])
    is_first_attempt = card.endswith("/0")
    if is_first_attempt:
        choice = "allow"
    elif choice == "allow":
        message.allowed_repeats.add(card)
    await visitor.post(card, answer=choice)


def is_one_try(answer: str) -> bool:
    """Whether an answer is all of one reply of the stand-in, which numbers its replies."""
    prefix = answer.partition("w")[0] + "w"
    return answer.split() == "".join(words(TOKENS, prefix=prefix)).split()


def shown_words(event: str) -> list[str]:
    return html.unescape(re.sub("^.*?>|<.*?>", " ", clients.answer_html(event))).split()


@dataclass
class ChaosReport:
    """What the people saw, against what the product stored and what the shop charged."""

    people: People
    injector: FaultInjector
    runs: dict[str, StoredRun]
    charges: Counter[str]
    model_faults: dict[str, int]

    @property
    def stored_messages(self) -> list[SentMessage]:
        return [
            message
            for message in self.people.accepted
            if message.run in self.runs and self.runs[message.run].question == message.text
        ]

    def violations(self) -> dict[str, int]:
        accepted = self.people.accepted
        unfinished = [run for run in self.runs.values() if run.status in ("queued", "running")]
        unanswered = [message for message in accepted if not message.final_event]
        slow = [seconds for seconds in self.injector.resume_seconds if seconds > RESUME_SECONDS]
        repeated = 0
        for message in self.people.messages:
            allowed = 1 + len(message.allowed_repeats)
            repeated += max(self.charges[message.order] - allowed, 0)
        mismatched = broken = 0
        for message in self.stored_messages:
            run = self.runs[message.run]
            if shown_words(message.final_event) != run.answer.split():
                mismatched += 1
            # A flow stops, in words of its own, at a charge that was not sent again.
            is_from_model = run.status == "done" and "“charge” got no reply" not in run.answer
            if is_from_model and not is_one_try(run.answer):
                broken += 1
        return {
            "accepted messages lost": len(accepted) - len(self.stored_messages),
            "runs stuck": len(unfinished) + len(unanswered),
            "charges repeated unasked": repeated,
            "streams that ended unlike the stored answer": mismatched,
            "answers cut short, or joined from two tries": broken,
            f"kills after which work took over {RESUME_SECONDS} s to resume": len(slow),
        }

    def show(self) -> None:
        accepted = self.people.accepted
        runs = [self.runs[message.run] for message in self.stored_messages]
        model_faults = {f"model {name}": count for name, count in self.model_faults.items()}
        repeats = sum(len(message.allowed_repeats) for message in accepted)
        slowest = max(self.injector.resume_seconds, default=0)
        print(f"{len(accepted)} runs: {listed(Counter(m.architecture for m in accepted))}")
        print(f"ended as: {listed(Counter(run.error or run.status for run in runs))}")
        print(f"faults: {listed(self.injector.counts | model_faults)}")
        print(f"streams that reconnected: {sum(m.connections > 1 for m in accepted)}")
        print(f"charges: {self.charges.total()}, {repeats} allowed again")
        print(f"slowest resumption after a kill or freeze: {slowest:.1f} s")
        for name, count in self.violations().items():
            print(f"{name}: {count}")


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


async def run_chaos(
    deployment: Deployment, model: services.StandIn, args: argparse.Namespace
) -> ChaosReport:
    gpts = specs(model.url)
    published = deployment.product.publish(*gpts.values())
    link_paths = {kind: gpt.link_path for kind, gpt in zip(gpts, published, strict=True)}
    injector = FaultInjector(deployment, args.seed)
    async with clients.session() as http:
        people = People(http, [server.url for server in deployment.servers], link_paths)
        faults = asyncio.create_task(injector.run(args.rounds))
        chances = [random.Random(f"{args.seed} {person}") for person in range(PEOPLE)]
        await asyncio.gather(
            faults, *(people.keep_asking(chance, args.runs, faults) for chance in chances)
        )
        # Some messages were stored although their sender never heard so.
        deadline = time.monotonic() + RESUME_SECONDS
        while deployment.active_runs() and time.monotonic() < deadline:
            await asyncio.sleep(0.5)
        async with http.get(f"{model.url}/counts") as response:
            counts = await response.json()
    # A flow with no model gives the whole question as the order.
    charges = Counter[str]()
    for text, times in counts["charges"].items():
        charges[text.split()[0]] += times
    runs = [StoredRun(*row) for row in deployment.query(STORED_RUNS)]
    return ChaosReport(people, injector, {run.id: run for run in runs}, charges, counts["faults"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300, help="at least this many")
    parser.add_argument("--rounds", type=int, default=3, help="how often each fault happens")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--default", action="store_true", help="one process, on SQLite")
    parser.add_argument("--log", action="store_true", help="print the product's log too")
    args = parser.parse_args()
    with ExitStack() as stack:
        model = stack.enter_context(services.StandIn(fault_seed=args.seed))
        deployment = Deployment(stack, model, is_scaled=not args.default)
        report = asyncio.run(run_chaos(deployment, model, args))
        if args.log:
            print(deployment.product.log, end="")
    report.show()
    if any(report.violations().values()):
        sys.exit(1)


if __name__ == "__main__":
    main()
