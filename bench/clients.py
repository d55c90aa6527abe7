"""The two ways to get an answer: as a program does, and as the chat page does."""

import json
import re
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import aiohttp

# A word as the stand-in model writes them.
WORD = re.compile(r"\b(?:r\d+)?w\d+\b")


@dataclass
class TimedAnswer:
    """An answer's words, and the seconds from the question to its first word and to its last."""

    began: float = field(default_factory=time.monotonic)
    first_seconds: float = float("inf")
    last_seconds: float = float("inf")
    words: list[str] = field(default_factory=list)

    def record(self, text: str, final_word: str) -> None:
        """Notes the time, if this piece of the stream has the first word or the last."""
        elapsed = time.monotonic() - self.began
        if elapsed < self.first_seconds and WORD.search(text):
            self.first_seconds = elapsed
        if elapsed < self.last_seconds and final_word in text:
            self.last_seconds = elapsed


def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_read=60),
    )


async def events(response: aiohttp.ClientResponse) -> AsyncIterator[str]:
    """The data of each server-sent event."""
    pending = b""
    async for block in response.content.iter_any():
        *complete, pending = (pending + block).split(b"\n\n")
        for event in complete:
            data = [
                line.removeprefix("data:").removeprefix(" ")
                for line in event.decode().split("\n")
                if line.startswith("data:")
            ]
            if data:
                yield "\n".join(data)


@dataclass
class CompletionsCaller:
    """A program that streams from a Chat Completions API."""

    http: aiohttp.ClientSession
    base_url: str
    model: str
    key: str = "none"

    async def ask(self, question: str, final_word: str) -> TimedAnswer:
        answer = TimedAnswer()
        pieces = []
        messages = [{"role": "user", "content": question}]
        async with self.http.post(
            f"{self.base_url}/chat/completions",
            json={"model": self.model, "messages": messages, "stream": True},
            headers={"Authorization": f"Bearer {self.key}"},
        ) as response:
            async for data in events(response):
                if data == "[DONE]":
                    continue
                for choice in json.loads(data).get("choices", []):
                    piece = choice["delta"].get("content") or ""
                    pieces.append(piece)
                    answer.record(piece, final_word)
        answer.words = "".join(pieces).split()
        return answer


@dataclass
class PageVisitor:
    """A person on a link, who makes the requests that the chat page makes."""

    http: aiohttp.ClientSession
    site: str
    link_path: str
    cookie: str = field(default_factory=lambda: secrets.token_hex(16))

    @property
    def headers(self) -> dict[str, str]:
        cookies = f"gptsmith_visitor={self.cookie}; gptsmith_csrf={self.cookie}"
        return {"Cookie": cookies, "X-CSRFToken": self.cookie, "HX-Request": "true"}

    async def post(self, path: str, **form: str) -> str:
        async with self.http.post(self.site + path, data=form, headers=self.headers) as response:
            response.raise_for_status()
            return await response.text()

    async def send(self, question: str) -> str:
        """Starts a conversation, and returns the id of its run."""
        reply = await self.post(self.link_path, text=question, once=secrets.token_hex(16))
        return str(re.findall(r"run_\w+", reply)[0])

    async def follow(self, run: str) -> AsyncIterator[str]:
        """The HTML of each event in a run's stream."""
        async with self.http.get(f"{self.site}/runs/{run}/stream", headers=self.headers) as stream:
            stream.raise_for_status()
            async for html in events(stream):
                yield html

    async def ask(self, question: str, final_word: str) -> TimedAnswer:
        answer = TimedAnswer()
        html = ""
        # Each question comes from another person.
        someone = PageVisitor(self.http, self.site, self.link_path)
        async for html in someone.follow(await someone.send(question)):
            answer.record(html, final_word)
        answer.words = WORD.findall(answer_html(html))
        return answer


def answer_html(event: str) -> str:
    """The answer in the last event of a stream, from the middle of its opening tag."""
    return event.partition('class="answer')[2].partition("</div>")[0]


def is_waiting(event: str) -> bool:
    """Whether an event shows its run as waiting for the person."""
    return 'class="run waiting' in event
