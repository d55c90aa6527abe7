"""The two ways to get an answer: as a program does, and as the chat page does."""

import json
import re
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import aiohttp

WORD = re.compile(r"\b(?:r\d+)?w\d+\b")


@dataclass
class Answer:
    """Times are in seconds from the question."""

    began: float = field(default_factory=time.monotonic)
    first: float = float("inf")
    last: float = float("inf")
    words: list[str] = field(default_factory=list)

    def hear(self, text: str, final_word: str) -> None:
        now = time.monotonic() - self.began
        if now < self.first and WORD.search(text):
            self.first = now
        if now < self.last and final_word in text:
            self.last = now


def session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(sock_read=60),
    )


async def events(response: aiohttp.ClientResponse) -> AsyncIterator[str]:
    pending = b""
    async for block in response.content.iter_any():
        *whole, pending = (pending + block).split(b"\n\n")
        for event in whole:
            if lines := [x[5:] for x in event.decode().split("\n") if x.startswith("data:")]:
                yield "\n".join(line.removeprefix(" ") for line in lines)


@dataclass
class Program:
    http: aiohttp.ClientSession
    base_url: str
    model: str
    key: str = "none"

    async def ask(self, question: str, final_word: str) -> Answer:
        answer, pieces = Answer(), []
        body = {"model": self.model, "messages": [{"role": "user", "content": question}]}
        async with self.http.post(
            f"{self.base_url}/chat/completions",
            json=body | {"stream": True},
            headers={"Authorization": f"Bearer {self.key}"},
        ) as response:
            async for data in events(response):
                for choice in [] if data == "[DONE]" else json.loads(data).get("choices", []):
                    pieces.append(choice["delta"].get("content") or "")
                    answer.hear(pieces[-1], final_word)
        answer.words = "".join(pieces).split()
        return answer


@dataclass
class Visitor:
    http: aiohttp.ClientSession
    site: str
    link: str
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
        """The id of its run."""
        reply = await self.post(self.link, text=question, once=secrets.token_hex(16))
        return str(re.findall(r"run_\w+", reply)[0])

    async def follow(self, run: str) -> AsyncIterator[str]:
        async with self.http.get(f"{self.site}/runs/{run}/stream", headers=self.headers) as stream:
            stream.raise_for_status()
            async for html in events(stream):
                yield html

    async def ask(self, question: str, final_word: str) -> Answer:
        answer, html = Answer(), ""
        # Each of them is another person.
        someone = Visitor(self.http, self.site, self.link)
        async for html in someone.follow(await someone.send(question)):
            answer.hear(html, final_word)
        answer.words = WORD.findall(shown(html))
        return answer


def shown(article: str) -> str:
    """The answer in the last event of a stream."""
    return article.partition('class="answer')[2].partition("</div>")[0]
