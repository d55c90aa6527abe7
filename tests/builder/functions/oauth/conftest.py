"""A hosted MCP server with its issuer, and a GPT that has its address and nothing more."""

import re
from urllib.parse import parse_qsl, urlsplit

import pytest

from builder.functions import credentials
from builder.functions.kinds.mcp.function import McpServer
from tests.support.factories import Chat, publish, statuses, tool_results, work
from tests.support.hosted_mcp import HostedMcp, Issuer
from tests.support.oauth_server import way_back, way_out
from tests.support.servers import call, say

WHO = {"name": "who", "description": "", "parameters": {}, "read_only": True, "asks": False}


class Person:
    """A visitor to a GPT whose one action is the tool `who`."""

    def __init__(self, link, model):
        self.chat, self.model = Chat.visit(link), model
        self.browser = self.chat.client

    def ask(self):
        """What the tool said in a new conversation, or "sign_in" if the run waits for that."""
        self.chat.conversation = ""
        self.model.script[:] = [call("who"), say("Done")]
        if statuses(self.chat.ask()) == ["sign_in"]:
            return "sign_in"
        return tool_results(self.model)[0]

    def card(self):
        """Asks, which must need a sign-in, and gives the address of the card's button."""
        assert self.ask() == "sign_in"
        return re.search(r'href="(/oauth/[^"]+)"', self.chat.page)[1]

    def refusal(self):
        """The page that the card's button leads to, which must be a refusal."""
        response = self.browser.get(self.card())
        assert response.status_code == 400
        return response.text

    def sent_with(self):
        """The query with which the card's button sends them away."""
        return dict(parse_qsl(urlsplit(way_out(self.browser, self.card())).query))

    def come_back(self):
        """Signs in at the server, and gives our response to their return."""
        return self.browser.get(way_back(self.browser, self.card()))

    def sign_in(self):
        """Signs in, and gives what the tool then said."""
        response = self.come_back()
        assert response.status_code == 302, response.text
        work()
        return tool_results(self.model)[0]


@pytest.fixture(autouse=True)
def _host(settings):
    settings.ALLOWED_HOSTS = ["testserver"]


@pytest.fixture
def issuer():
    with Issuer() as server:
        yield server


@pytest.fixture
def other_issuer():
    with Issuer() as server:
        yield server


@pytest.fixture
def hosted(issuer):
    with HostedMcp(issuer) as server:
        yield server


@pytest.fixture
def connect(owner, model):
    """A function that publishes a GPT for an address, and gives a function that makes visitors."""

    def connect(url, secret="", **auth):
        server = McpServer(url=url, auth={"kind": "oauth"} | auth, tools=[WHO])
        if secret:
            credentials.store(server, secret, owner.pk)
        link = publish(owner, functions=[server]).links.create(messages_per_minute=100)
        return lambda: Person(link, model)

    return connect


@pytest.fixture
def visitor(connect, hosted):
    """A function that makes a new visitor to a GPT with the hosted server."""
    return connect(hosted.address)
