import asyncio
import threading

import pytest
import yaml
from django.core.exceptions import ValidationError
from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

from builder.gpts.models import GPT
from builder.gpts.transfer.importer import import_gpt
from tests.support.factories import Chat, publish, statuses, tool_results, work
from tests.support.servers import call, calls, say


class Address(BaseModel):
    city: str


@pytest.fixture
def shop(asgi):
    server = MCPServer("Shop", log_level="CRITICAL")
    server.started, server.cancelled, server.key = threading.Event(), threading.Event(), None
    read_only = ToolAnnotations(read_only_hint=True)

    @server.tool(annotations=read_only)
    def stock(item: str) -> str:
        """How many there are."""
        return f"3 of {item}, says {server.key}"

    @server.tool()
    def ship(to: Address) -> str:
        return f"On its way to {to.city}"

    @server.tool(annotations=read_only)
    async def slow() -> str:
        server.started.set()
        try:
            await asyncio.sleep(60)
        finally:
            server.cancelled.set()
        return ""

    inner = server.streamable_http_app()

    async def application(scope, receive, send):
        refused = (
            server.key
            and scope["type"] == "http"
            and (b"x-key", server.key.encode()) not in scope["headers"]
        )
        await (PlainTextResponse("No", 401) if refused else inner)(scope, receive, send)

    server.url = f"{asgi(application)}/mcp"
    return server


def imported(tmp_path, owner, **entry):
    (tmp_path / "gpt.yaml").write_text(
        yaml.safe_dump({"format": 1, "name": "Shop", "functions": [{"kind": "mcp"} | entry]})
    )
    gpt = import_gpt(tmp_path, owner)[0]
    gpt.publish()
    return gpt


def test_tools_are_frozen_and_only_reads_go_unasked(client, owner, model, shop, tmp_path):
    chat = Chat.own(client, imported(tmp_path, owner, url=shop.url))
    shop.remove_tool("slow")
    model.will(
        calls(("stock", {"item": "灯"}), ("ship", {"to": {"city": "Lisbon"}}), ("slow", {})),
        say("Done"),
    )
    assert statuses(chat.ask()) == ["done", "waiting", "failed"]
    chat.answer("allow")
    assert tool_results(model)[:2] == ["3 of 灯, says None", "On its way to Lisbon"]
    assert "slow" in tool_results(model)[2]
    assert "$ref" not in str(model.asked[0]["tools"])
    assert "city" in str(model.asked[0]["tools"])


def test_stop_cancels_the_call_on_the_server(client, owner, model, shop, tmp_path):
    chat = Chat.own(client, imported(tmp_path, owner, url=shop.url))
    model.will(call("slow"))
    chat.post()
    (worker := threading.Thread(target=work)).start()
    assert shop.started.wait(20)
    client.post(f"/runs/{chat.run_id}/stop")
    worker.join(20)
    assert shop.cancelled.wait(20)
    assert chat.run.status == "stopped"


def test_the_dialog_lists_tests_and_saves_with_a_key(client, owner, model, shop):
    gpt, shop.key = publish(owner), "s3cret"
    url = f"/gpts/{gpt.pk}/functions/new?kind=mcp"
    form = {
        "function-url": shop.url,
        "auth-kind": "header",
        "auth-name": "X-Key",
        "auth-secret": "s3cret",
    }
    assert (
        "refused the credentials"
        in client.post(url, form | {"action": "list", "auth-secret": "wrong"}).text
    )
    assert "3 tools" in client.post(url, form | {"action": "list"}).text
    test = {"action": "test", "target": "stock", "sample stock item": "lamps"}
    assert "3 of lamps, says [redacted]" in client.post(url, form | test).text
    client.post(
        url,
        form
        | {"function-known": "stock\nship\nslow\n", "ticked": ["stock", "ship"], "asks": ["stock"]},
    )
    [server] = GPT.objects.get().spec.functions
    assert [(tool.name, tool.asks) for tool in server.tools] == [("stock", True), ("ship", False)]


def test_what_is_no_mcp_server_or_is_private_is_refused(owner, shop, tmp_path, settings):
    with pytest.raises(ValidationError, match="ends in /mcp"):
        imported(tmp_path, owner, url=shop.url.removesuffix("mcp"))
    with pytest.raises(ValidationError, match="not there: fly"):
        imported(tmp_path, owner, url=shop.url, tools=["fly"])
    settings.PRIVATE_HOSTS = []
    with pytest.raises(ValidationError, match="private address"):
        imported(tmp_path, owner, url=shop.url)
