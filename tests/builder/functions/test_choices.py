"""A list of operations or tools that is made again, with the dialog posted as a browser would."""

import json
from html.parser import HTMLParser

import pytest
from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations

from builder.functions.kinds.mcp.function import McpServer
from builder.gpts.models import GPT
from tests.support.factories import Chat, publish, statuses
from tests.support.servers import call


class Inputs(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.values = {"ticked": [], "asks": []}
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        if given.get("type") == "hidden":
            self.values[given["name"]] = given["value"]
        elif given.get("type") == "checkbox" and "checked" in given:
            self.values[given["name"]].append(given["value"])


class Dialog:
    def __init__(self, client, kind, **typed):
        gpt = GPT.objects.get()
        which = gpt.spec.functions[0].id if gpt.spec.functions else f"new?kind={kind}"
        self.client, self.url = client, f"/gpts/{gpt.pk}/functions/{which}"
        self.form = Inputs(client.get(self.url).text).values
        self.type(**typed)

    def type(self, **typed):
        self.form |= {f"function-{name}": value for name, value in typed.items()}

    def list(self, **typed):
        self.type(**typed)
        page = self.client.post(self.url, self.form | {"action": "list"}).text
        self.form |= Inputs(page).values
        return page

    def save(self):
        response = self.client.post(self.url, self.form)
        assert "close-dialog" in response.get("HX-Trigger", ""), response.text
        return response.text


def saved():
    return GPT.objects.get().spec.functions[0]


def names():
    return [item.name for item in saved().items]


@pytest.fixture(autouse=True)
def gpt(owner):
    return publish(owner)


def definition(server, name, read_only=False, description="A tool"):
    def run() -> str:
        return "Done"

    hints = ToolAnnotations(read_only_hint=read_only)
    server.tool(name=name, description=description, annotations=hints)(run)


@pytest.fixture
def shop(asgi):
    server = MCPServer("Shop", log_level="CRITICAL")
    definition(server, "stock", read_only=True)
    definition(server, "ship")
    definition(server, "wipe")
    server.url = f"{asgi(server.streamable_http_app())}/mcp"
    return server


@pytest.fixture
def dialog(client, shop):
    """The server's dialog, opened again after `wipe` was unticked and `ship` let run unasked."""
    first = Dialog(client, "mcp", url=shop.url)
    assert "notice" not in first.list()
    assert first.form["ticked"] == ["stock", "ship", "wipe"]
    first.form |= {"ticked": ["stock", "ship"], "asks": ["wipe"]}
    first.save()
    return Dialog(client, "mcp", url=shop.url)


def test_listing_again_keeps_the_builders_choices(dialog, client, shop):
    assert "notice" not in dialog.save()
    again = Dialog(client, "mcp", url=shop.url)
    assert "notice" not in again.list()
    assert again.form["ticked"] == ["stock", "ship"]
    assert again.form["asks"] == ["wipe"]
    again.save()
    assert [(tool.name, tool.asks) for tool in saved().tools] == [("stock", False), ("ship", False)]


def test_what_a_server_added_changed_and_removed_is_shown(dialog, shop):
    shop.remove_tool("stock")
    shop.remove_tool("ship")
    definition(shop, "ship", description="Ships, and bills too")
    definition(shop, "refund")
    page = dialog.list()
    assert "New, and not ticked: refund<" in page
    assert "Changed: ship<" in page
    assert "No longer there: stock<" in page
    assert dialog.form["ticked"] == ["ship"]
    dialog.form["ticked"].append("refund")
    dialog.save()
    assert names() == ["ship", "refund"]
    assert saved().unticked == ["wipe"]


@pytest.mark.parametrize("changed", ["before listing", "between listing and saving"])
def test_a_tool_that_stops_being_read_only_asks(dialog, shop, client, model, changed):
    if changed != "before listing":
        dialog.list()
    shop.remove_tool("stock")
    definition(shop, "stock")
    definition(shop, "refund")
    if changed == "before listing":
        assert "No longer read-only: stock<" in dialog.list()
    assert "No longer read-only: stock<" in dialog.save()
    assert names() == ["ship", "stock"]
    (gpt := GPT.objects.get()).publish()
    model.will(call("stock"))
    assert statuses(Chat.own(client, gpt).ask()) == ["waiting"]


def test_a_builder_who_has_seen_that_a_tool_writes_may_let_it_run_unasked(dialog, shop):
    shop.remove_tool("stock")
    definition(shop, "stock")
    dialog.list()
    dialog.form["asks"].remove("stock")
    dialog.save()
    assert not any(tool.asks for tool in saved().tools)


def test_ask_first_holds_for_a_tool_that_only_reads(dialog, client, model):
    dialog.form["asks"].append("stock")
    dialog.save()
    (gpt := GPT.objects.get()).publish()
    model.will(call("stock"))
    assert statuses(Chat.own(client, gpt).ask()) == ["waiting"]


def test_a_server_saved_with_no_record_of_its_other_tools_gets_none_ticked(dialog, client, shop):
    gpt = GPT.objects.get()
    del gpt.draft["functions"][0]["unticked"]
    gpt.save()
    again = Dialog(client, "mcp", url=shop.url)
    assert "New or left out earlier, and not ticked: wipe<" in again.list()
    assert again.form["ticked"] == ["stock", "ship"]


def test_a_server_saved_before_it_could_be_asked_starts_ticked(gpt, client, shop):
    with gpt.editing() as spec:
        spec.functions.append(McpServer(url=shop.url, auth={"kind": "bearer"}))
    dialog = Dialog(client, "mcp", url=shop.url)
    dialog.form |= {"auth-kind": "bearer", "auth-secret": "s3cret"}
    assert "notice" not in dialog.list()
    assert dialog.form["ticked"] == ["stock", "ship", "wipe"]


def schema(**methods):
    paths = {f"/{name}": {method: {"operationId": name}} for name, method in methods.items()}
    servers = [{"url": "https://shop.example"}]
    return json.dumps({"openapi": "3.1.0", "servers": servers, "paths": paths})


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_replaced_document_brings_its_new_operations_in_unticked(client, is_listed):
    first = Dialog(client, "openapi")
    first.list(text=schema(order="get", wipe="delete", cart="get", old="get"))
    first.form["ticked"].remove("wipe")
    first.save()
    newer = schema(order="get", wipe="delete", cart="delete", refund="post")
    dialog = Dialog(client, "openapi", text=newer)
    pages = [dialog.list()] if is_listed else []
    for page in [*pages, dialog.save()]:
        assert "New, and not ticked: cart, refund<" in page
        assert "No longer there: old<" in page
    assert names() == ["order"]


def test_choices_outlast_a_schema_that_is_being_typed(client):
    dialog = Dialog(client, "openapi")
    dialog.list(text=schema(order="get", wipe="delete"))
    dialog.form["ticked"].remove("wipe")
    dialog.list(text=schema(order="get"))
    page = dialog.list(text=schema(order="get", wipe="delete", refund="post"))
    assert "New, and not ticked: refund<" in page
    assert dialog.form["ticked"] == ["order"]


def test_a_wholly_different_schema_for_a_new_function_starts_ticked(client):
    dialog = Dialog(client, "openapi")
    dialog.list(text=schema(order="get"))
    assert "notice" not in dialog.list(text=schema(weather="get"))
    assert dialog.form["ticked"] == ["weather"]
