"""What the model gets of an MCP tool's result."""

import base64
import json
from io import BytesIO

import pytest
from mcp.server.mcpserver import Image as SdkImage
from mcp.server.mcpserver import MCPServer
from PIL import Image
from pydantic import BaseModel

from builder.accounts.models import ApiKey, User
from builder.functions.kinds.mcp import client as mcp_client
from builder.functions.kinds.mcp.function import McpServer
from builder.lib import event_loop
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.providers.models import Model
from runs.api.transcript import Transcript
from runs.chat import export
from runs.engine import attachments
from runs.engine.models import Attachment
from tests.support.api_client import KeyClient
from tests.support.factories import Chat, browser_of, publish, tool_results, work
from tests.support.mcp_server import WHO, McpStandIn
from tests.support.servers import Reply, call, say

LONG = "A long report. " * 20


def png():
    file = BytesIO()
    Image.linear_gradient("L").save(file, "PNG")
    return file.getvalue()


def encoded(data):
    return base64.b64encode(data).decode()


def text(words):
    return {"type": "text", "text": words}


def embedded(**fields):
    return {"type": "resource", "resource": {"uri": "shop://a"} | fields}


PICTURE = {"type": "image", "mimeType": "image/png", "data": encoded(png())}


def with_tool(owner, url, **fields):
    tool = {"name": "who", "description": "", "parameters": {}, "read_only": True, "asks": False}
    return publish(owner, functions=[McpServer(url=url, tools=[tool])], **fields)


@pytest.fixture
def told(client, owner, model):
    """A function that calls the tool `who` at an address, and gives the text that the model got."""

    def told(url):
        model.will(call("who"), say("Done"))
        assert Chat.own(client, with_tool(owner, url)).ask().status == "done"
        return tool_results(model)[0]

    return told


@pytest.fixture
def given(told):
    """The same, for a server that answers with these blocks and this structured content."""
    with McpStandIn() as server:

        def given(*content, structured=None):
            server.result = {"content": content, "structuredContent": structured}
            return told(server.address)

        yield given


@pytest.mark.parametrize(
    ("words", "structured", "added"),
    [
        ("Found 1 order.", {"orders": ["灯"]}, '\n{"orders": ["灯"]}'),
        ("22", {"celsius": 22}, '\n{"celsius": 22}'),
        ('{"a": 1}', {"a": 1, "b": 2}, '\n{"a": 1, "b": 2}'),
        ('{\n  "b": 2,\n  "a": "\\u706f"\n}', {"a": "灯", "b": 2}, ""),
        ('Here:\n```json\n{"a": 1}\n```', {"a": 1}, ""),
        (LONG, {"report": LONG, "page": 1}, '\n{"report": "[as above]", "page": 1}'),
    ],
)
def test_structured_content_is_added_unless_the_text_repeats_it(given, words, structured, added):
    assert given(text(words), structured=structured) == words + added


def test_structured_content_is_enough_alone(given):
    assert given(structured={"result": []}) == '{"result": []}'


class Order(BaseModel):
    item: str


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (str, "lamp"),
        (list[str], ["lamp", "7"]),
        (Order, Order(item="lamp")),
        (list[Order], [Order(item="lamp"), Order(item="desk")]),
        (dict[str, int], {"lamp": 1}),
    ],
)
def test_what_the_official_sdk_sends_twice_is_told_once(told, asgi, annotation, value):
    server = MCPServer("Shop", log_level="CRITICAL")

    @server.tool()
    def who() -> annotation:
        return value

    assert told(f"{asgi(server.streamable_http_app())}/mcp").count("lamp") == 1


@pytest.mark.parametrize("sees", [True, False])
def test_a_picture_reaches_a_model_that_sees(told, asgi, model, sees):
    Model.objects.update(sees=sees)
    server = MCPServer("Shop", log_level="CRITICAL")
    server.tool("who")(lambda: SdkImage(data=png(), format="png"))
    result = told(f"{asgi(server.streamable_http_app())}/mcp")
    assert f"[Picture: {Attachment.objects.get().name}]" in result
    assert ("data:image/jpeg;base64," in json.dumps(model.asked[-1])) == sees
    assert ("cannot see" in result) != sees


def test_a_picture_reaches_the_later_steps_of_a_flow(client, owner, model):
    steps = [
        {"name": "found", "kind": "call", "tool": "who"},
        {"name": "reply", "kind": "reply", "write": True},
    ]
    with McpStandIn() as server:
        server.result = {"content": [PICTURE]}
        gpt = with_tool(owner, server.address, architecture={"kind": "chain", "steps": steps})
        model.will(say("A gradient"))
        assert Chat.own(client, gpt).ask().answer.text == "A gradient"
    assert json.dumps(model.asked[-1]).count("data:image/jpeg;base64,") == 1


def test_a_picture_is_not_sent_again_as_base64_in_the_structured_content(given):
    assert PICTURE["data"] not in given(PICTURE, structured={"content": [PICTURE]})


def test_a_picture_in_a_resource_is_kept(given):
    assert "from shop://a]" in given(embedded(mimeType="image/png", blob=PICTURE["data"]))
    assert Attachment.objects.get().picture == "image/png"


def test_a_picture_is_shown_only_to_those_who_see_results(client, owner, model):
    colleague = User.objects.create_user("colleague")
    with McpStandIn() as server:
        server.result = {"content": [PICTURE]}
        gpt = with_tool(owner, server.address)
        gpt.shares.create(user=colleague)
        chats = [Chat.own(client, gpt), Chat.own(browser_of(colleague), gpt)]
        for chat in chats:
            model.will(call("who"), say("Done"))
            chat.ask()
        model.will(call("who"), say("Done"))
        program = KeyClient(ApiKey.objects.issue(colleague))
        program.send("responses", model=gpt.pk, input="Who?", background=True)
        work()
    assert Attachment.objects.count() == 3
    assert ["/files/file-" in chat.page for chat in chats] == [True, False]
    assert program.get("/v1/files").json()["data"] == []
    assert not Transcript(chats[1].run).parts[-1].pictures
    archive = BytesIO()
    export.write_zip(colleague, archive)
    assert b"picture-" not in archive.getvalue()


def test_pictures_over_the_limit_are_named(given):
    assert given(*[PICTURE] * 21).count("only 20 pictures") == 1
    assert len(set(Attachment.objects.values_list("name"))) == 20


def test_a_picture_needs_room_in_the_conversation(given, monkeypatch):
    monkeypatch.setattr(attachments, "CONVERSATION_BYTES", len(png()) + 1)
    assert "has no room" in given(PICTURE, PICTURE)
    assert Attachment.objects.count() == 1


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ({"type": "audio", "mimeType": "audio/wav", "data": "UklGRg=="}, "4 bytes of audio/wav"),
        (embedded(text="Hello"), "[shop://a]\nHello"),
        (embedded(mimeType="text/csv", blob=encoded("灯,1".encode())), "灯,1"),
        (embedded(blob=encoded(b"\xff\0")), "2 bytes of data at shop://a"),
        (
            {"type": "resource_link", "name": "Log", "uri": "shop://b", "description": "Today's"},
            "Log: shop://b (Today's)",
        ),
        (PICTURE | {"data": "A"}, "not valid base64"),
        (PICTURE | {"data": encoded(b"<html>")}, "cannot be read"),
    ],
)
def test_other_content_is_given_as_text_or_named(given, block, expected):
    assert expected in given(block)
    assert not Attachment.objects.exists()


def test_a_servers_fault_is_named_with_its_status(told):
    with McpStandIn() as server:
        server.routes["/mcp"] = Reply(b"", 500)
        assert "had a fault (HTTP 500)" in told(server.address)


def test_a_tool_that_runs_only_as_a_task_is_not_listed():
    with McpStandIn() as server:
        server.tools = [WHO, WHO | {"name": "slow", "execution": {"taskSupport": "required"}}]
        listing = mcp_client.list_tools(server.address, Credential(), AllowedHosts(["127.0.0.1"]))
        assert [tool.name for tool in event_loop.submit(listing).result()] == ["who"]
