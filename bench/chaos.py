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
from bench.clients import Visitor
from bench.faults import Stage
from tests.support import services
from tests.support.standin import charging, words

PEOPLE = 20
TOKENS = 40
RESUME_SECONDS = 20
STUCK_SECONDS = 120
AWAY = (aiohttp.ClientError, TimeoutError)
ANSWERS = """
SELECT run.id, run.status, question.text, answer.text, run.error FROM engine_run run
JOIN engine_message answer ON answer.id = run.answer_id
JOIN engine_message question ON question.id = answer.parent_id"""


def specs(shop: str) -> dict[str, dict[str, Any]]:
    """All but `single`, which can call nothing, charge once. The agent asks first."""
    charge = {"name": "paid", "kind": "call", "tool": "charge"}
    search = {"name": "passages", "kind": "search", "text": "{{question}}"}
    write = {"name": "reply", "kind": "reply", "write": True, "text": "{{question}}"}
    options = [{"name": "charge", "to": "paid"}, {"name": "again", "to": "passages", "times": 1}]
    choose = {"name": "judge", "kind": "choose", "text": "{{question}}", "options": options}
    steps = {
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
            "architecture": {"kind": kind, "steps": own},
            "functions": [charging(shop, confirm=kind == "agent")],
            "knowledge": ["An order is charged once."],
        }
        for kind, own in steps.items()
    }


@dataclass
class Message:
    kind: str
    order: str
    run: str = ""
    # The last event of the stream.
    ending: str = ""
    connections: int = 0
    # The cards on which its person said to send a charge again.
    repeats: set[str] = field(default_factory=set)

    @property
    def text(self) -> str:
        return f"{self.order} tokens={TOKENS}"


class People:
    def __init__(self, http: aiohttp.ClientSession, stage: Stage, links: dict[str, str]) -> None:
        self.http, self.stage, self.links = http, stage, links
        self.messages: list[Message] = []

    @property
    def accepted(self) -> list[Message]:
        return [message for message in self.messages if message.run]

    async def keep_asking(
        self, chance: random.Random, runs: int, faults: asyncio.Task[None]
    ) -> None:
        while len(self.accepted) < runs or not faults.done():
            kind = list(self.links)[len(self.messages) % len(self.links)]
            self.messages.append(message := Message(kind, f"order-{len(self.messages)}"))
            visitor = Visitor(self.http, chance.choice(self.stage.sites), self.links[kind])
            with suppress(*AWAY):
                message.run = await visitor.send(message.text)
                async with asyncio.timeout(STUCK_SECONDS):
                    await self._see_through(visitor, message, chance)
            await asyncio.sleep(chance.random())

    async def _see_through(self, visitor: Visitor, message: Message, chance: random.Random) -> None:
        while not message.ending:
            visitor.site, last = chance.choice(self.stage.sites), ""
            try:
                async for event in visitor.follow(message.run):
                    last = event
                    # People reload, too.
                    if chance.random() < 0.03:
                        break
                message.connections += 1
                if 'class="run waiting' in last:
                    card = re.findall(r'hx-post="(/runs/\w+/steps/[^"]+)"', last)[0]
                    is_repeat, choice = not card.endswith("/0"), chance.choice(["allow", "deny"])
                    message.repeats |= {card} if is_repeat and choice == "allow" else set()
                    await visitor.post(card, answer=choice if is_repeat else "allow")
                elif "<article" in last:
                    message.ending = last
            except AWAY:
                message.connections += bool(last)
                await asyncio.sleep(0.5)


def is_one_try(text: str) -> bool:
    return text.split() == "".join(words(TOKENS, mark=text.partition("w")[0] + "w")).split()


def report(people: People, stage: Stage, counts: dict[str, dict[str, int]]) -> bool:
    stored, accepted = {row[0]: row[1:] for row in stage.query(ANSWERS)}, people.accepted
    charges = Counter[str]()
    for text, times in counts["charges"].items():
        charges[text.split()[0]] += times
    kept = [m for m in accepted if m.run in stored and stored[m.run][1] == m.text]
    shown = {
        m.run: html.unescape(re.sub("^.*?>|<.*?>", " ", clients.shown(m.ending))) for m in kept
    }
    done = [m for m in kept if stored[m.run][0] == "done"]
    # A flow stops, in words of its own, at a charge that was not sent again.
    written = [m for m in done if "“charge” got no reply" not in stored[m.run][2]]
    slowest = max(stage.resumed, default=0)
    wrong = {
        "accepted messages lost": len(accepted) - len(kept),
        "runs stuck": sum(row[0] in ("queued", "running") for row in stored.values())
        + sum(not m.ending for m in accepted),
        "charges repeated unasked": sum(
            max(charges[m.order] - 1 - len(m.repeats), 0) for m in people.messages
        ),
        "streams that ended unlike the stored answer": sum(
            shown[m.run].split() != stored[m.run][2].split() for m in kept
        ),
        "answers cut short, or joined from two tries": sum(
            not is_one_try(stored[m.run][2]) for m in written
        ),
        f"kills after which work took over {RESUME_SECONDS} s to resume": sum(
            seconds > RESUME_SECONDS for seconds in stage.resumed
        ),
    }
    model = {f"model {name}": n for name, n in counts["faults"].items() if name}
    print(f"{len(accepted)} runs: {listed(Counter(m.kind for m in accepted))}")
    print(f"ended as: {listed(Counter(stored[m.run][3] or stored[m.run][0] for m in kept))}")
    print(f"faults: {listed(stage.caused | model)}")
    print(f"streams that reconnected: {sum(m.connections > 1 for m in accepted)}")
    print(f"charges: {charges.total()}, {sum(len(m.repeats) for m in accepted)} allowed again")
    print(f"slowest resumption after a kill or freeze: {slowest:.1f} s")
    print("\n".join(f"{name}: {count}" for name, count in wrong.items()))
    return not any(wrong.values())


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items())


async def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300, help="at least this many")
    parser.add_argument("--rounds", type=int, default=3, help="how often each fault happens")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--default", action="store_true", help="one process, on SQLite")
    parser.add_argument("--log", action="store_true", help="print the product's log too")
    given = parser.parse_args()
    with ExitStack() as stack:
        model = stack.enter_context(services.StandIn(0, given.seed)).url
        stage, wanted = Stage(stack, model, given.default), specs(model)
        links = [link for _, link, _ in stage.product.publish(*wanted.values())]
        async with clients.session() as http:
            people = People(http, stage, dict(zip(wanted, links, strict=True)))
            faults = asyncio.create_task(stage.cause(random.Random(given.seed), given.rounds))
            chances = [random.Random(f"{given.seed} {person}") for person in range(PEOPLE)]
            await asyncio.gather(
                faults, *(people.keep_asking(c, given.runs, faults) for c in chances)
            )
            # Some were stored although their sender never heard so.
            deadline = time.monotonic() + RESUME_SECONDS
            while stage.working() and time.monotonic() < deadline:
                await asyncio.sleep(0.5)
            async with http.get(f"{model}/counts") as response:
                counts = await response.json()
        print(stage.product.log * given.log, end="")
        return report(people, stage, counts)


if __name__ == "__main__":
    sys.exit(not asyncio.run(main()))
