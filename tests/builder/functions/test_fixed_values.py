"""Values that the server sends and the model never sees."""

import io
import json
import zipfile

import pytest
import yaml
from django.core.exceptions import ValidationError
from mcp.server.mcpserver import MCPServer

from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.gpts.transfer import duplicator
from builder.gpts.transfer.importer import import_gpt
from tests.support.factories import Chat, function, publish, statuses, tool_results
from tests.support.function_form import FunctionDialog, form
from tests.support.servers import Reply, call, calls, say

TYPED = {"n": 7, "on": False, "none": None, "tags": ["a", "a"], "to": {"zip": "007", "km": 1.5}}
TEXTS = {"empty": "", "spaced": " a\n\nb ", "digits": "007", "灯": "台灯"}
TEXT = {"type": "string"}


def saved(gpt):
    return GPT.objects.get(pk=gpt.pk).spec.functions[0]


@pytest.fixture
def imported(tmp_path, owner):
    def import_entry(entry, **fields):
        manifest = {"format": 1, "name": "Shop", "functions": [entry], **fields}
        (tmp_path / "gpt.yaml").write_text(yaml.safe_dump(manifest))
        gpt, _notes = import_gpt(tmp_path, owner)
        gpt.publish()
        return gpt

    return import_entry


@pytest.fixture
def round_trip(client, owner, tmp_path):
    def export_and_import(gpt):
        (tmp_path / "copy.gpt").write_bytes(client.get(f"/gpts/{gpt.pk}/export").getvalue())
        return import_gpt(tmp_path / "copy.gpt", owner)

    return export_and_import


def test_they_go_in_the_path_the_query_and_the_body(client, model, api, imported):
    fixed = {"shop": "north/1", "v": 2, **TYPED}
    entry = function(api, method="POST", path="/{shop}/{id}?v={v}", fixed=fixed, confirm=False)
    model.will(call("order", id="7"), say("Done"))
    Chat.own(client, imported(entry)).ask()
    assert api.requests[0].path == "/north%2F1/7?v=2"
    assert api.requests[0].json == TYPED


def test_neither_the_model_nor_a_visitor_sees_them(owner, model, api):
    parameters = {"properties": {"branch": TEXT, "note": TEXT}, "required": ["branch"]}
    entry = function(api, method="POST", parameters=parameters, fixed={"branch": "b-4471"})
    visitor = Chat.visit(publish(owner, functions=[entry]).links.create())
    model.will(call("order", id="7"), say("Done"))
    visitor.ask()
    card = visitor.page
    visitor.answer("allow")
    assert api.requests[0].json == {"branch": "b-4471"}
    assert "b-4471" not in card + visitor.page + str(model.asked)
    assert "branch" not in str(model.asked)


@pytest.mark.parametrize(("is_open", "sent"), [(False, []), (True, ["/orders/7?shop=ours"])])
def test_the_model_cannot_replace_one(client, owner, model, api, is_open, sent):
    parameters = {"additionalProperties": True} if is_open else {}
    gpt = publish(owner, functions=[function(api, parameters=parameters, fixed={"shop": "ours"})])
    model.will(call("order", id="7", shop="theirs"), say("Done"))
    Chat.own(client, gpt).ask()
    assert [request.path for request in api.requests] == sent


def test_a_step_need_not_and_cannot_give_one(client, api, model, imported):
    entry = function(api, path="/{shop}/{id}", fixed={"shop": "ours"})
    step = {"name": "look", "kind": "call", "tool": "order", "arguments": {"id": "7"}}
    steps = [step, {"name": "say", "kind": "reply", "text": "{{look}}"}]
    Chat.own(client, imported(entry, architecture={"kind": "code", "steps": steps})).ask()
    assert api.requests[0].path == "/ours/7"
    step["arguments"]["shop"] = "theirs"
    with pytest.raises(ValidationError, match="no parameter “shop”"):
        imported(entry, architecture={"kind": "code", "steps": steps})


def test_always_allow_ends_when_one_changes(client, owner, model, api):
    gpt = publish(owner, functions=[function(api, method="POST", fixed={"to": "savings"})])
    model.will(call("order", id="1"), say("Done"), call("order", id="2"))
    chat = Chat.own(client, gpt)
    chat.ask()
    chat.answer("always")
    assert len(api.requests) == 1
    with gpt.editing() as spec:
        spec.functions[0].fixed = {"to": "another"}
    gpt.publish()
    assert statuses(Chat.own(client, gpt).ask()) == ["waiting"]


def test_they_outlast_the_dialog_an_export_and_a_duplicate(client, owner, api, round_trip):
    gpt = publish(owner, functions=[function(api, method="POST", fixed=TYPED | TEXTS)])
    FunctionDialog(client, gpt).save()
    copies = [gpt, round_trip(gpt)[0], duplicator.duplicate(GPT.objects.get(pk=gpt.pk), owner)]
    for copy in copies:
        assert json.dumps(saved(copy).fixed) == json.dumps(TYPED | TEXTS)


def test_test_sends_them(client, owner, api):
    row = {"name": "id", "source": "fixed", "type": "integer", "value": "12", "sample": "9"}
    data = form(row, url=api.url + "/{id}") | {"action": "test"}
    client.post(f"/gpts/{publish(owner).pk}/functions/new", data)
    assert api.requests[0].path == "/12"


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ({"type": "integer", "value": "many"}, "n, Value: “many” does not fit"),
        ({"type": "integer"}, "does not fit"),
        ({"type": "other", "value": "NaN"}, "that JSON can hold"),
        ({"type": "other", "value": '"\\ud800"'}, "that JSON can hold"),
        ({"type": "other", "value": "[" * 5000}, "does not fit"),
        ({"value": "a" * 100_001}, "100,000 characters"),
    ],
)
def test_a_wrong_value_is_named(client, owner, row, complaint):
    data = form({"name": "n", "source": "fixed"} | row)
    assert complaint in client.post(f"/gpts/{publish(owner).pk}/functions/new", data).text


@pytest.mark.parametrize("entry", [{"kind": "client"}, {"kind": "gpt", "gpt": "asst_1"}])
def test_a_kind_that_another_answers_refuses_them(imported, entry):
    with pytest.raises(ValidationError, match="“ask” cannot have fixed values"):
        imported(entry | {"name": "ask", "fixed": {"a": 1}})


@pytest.mark.processes
def test_python_gets_them_as_variables(client, owner, model):
    entry = {"kind": "python", "name": "tax", "code": "return rate * 2", "fixed": {"rate": 21}}
    model.will(call("tax"), say("Done"))
    Chat.own(client, publish(owner, functions=[entry])).ask()
    assert tool_results(model) == ["42"]


def test_in_python_they_need_the_names_of_variables():
    with pytest.raises(ValueError, match="name of a variable"):
        Spec(functions=[{"kind": "python", "name": "a", "code": "", "fixed": {"a-b": 1}}])


@pytest.mark.parametrize(
    ("url", "fixed"),
    [
        ("https://a.example", {"token": "hunter2hunter2"}),
        ("https://a.example", {"login": [{"password": "hunter2hunter2"}]}),
        ("https://hooks.slack.com/services/T1/B2/{id}", {"id": "hunter2hunter2X9y8Z7w6V5"}),
    ],
)
def test_a_key_among_them_is_left_out_of_an_export(client, owner, round_trip, url, fixed):
    gpt = publish(owner, functions=[{"name": "f", "url": url, "fixed": fixed | {"lang": "en"}}])
    exported = zipfile.ZipFile(io.BytesIO(client.get(f"/gpts/{gpt.pk}/export").getvalue()))
    assert b"hunter2" not in exported.read("gpt.yaml")
    copy, notes = round_trip(gpt)
    assert saved(copy).fixed["lang"] == "en"
    assert f"the fixed value “{next(iter(fixed))}”" in notes[0]


def test_a_key_among_them_is_warned_of_and_hidden_in_a_reply(client, owner, model, api):
    gpt = publish(owner, functions=[function(api, fixed={"token": "hunter2hunter2"})])
    assert "token looks like a key" in FunctionDialog(client, gpt).save()
    api.routes["/orders/7"] = lambda request: Reply(request.path.encode())
    model.will(call("order", id="7"), say("Done"))
    Chat.own(client, gpt).ask()
    assert tool_results(model) == ["/orders/7?token=[redacted]"]


@pytest.fixture
def schema(api, tmp_path):
    def body(**more):
        fields = {"properties": {"shop": {"type": "integer"}, "note": TEXT}, "required": ["shop"]}
        return {"content": {"application/json": {"schema": fields | more}}}

    parameters = [
        {"name": "shop", "in": "query", "required": True, "schema": {"type": "integer"}},
        {"name": "X-Region", "in": "header", "schema": TEXT},
    ]
    paths = {
        "/find": {"get": {"operationId": "find", "parameters": parameters}},
        "/add": {"post": {"operationId": "add", "requestBody": body()}},
        "/any": {"post": {"operationId": "any", "requestBody": body(additionalProperties=TEXT)}},
        "/ping": {"get": {"operationId": "ping"}},
    }
    text = json.dumps({"openapi": "3.1.0", "servers": [{"url": api.url}], "paths": paths})
    (tmp_path / "api.json").write_text(text)
    return text


def test_each_operation_that_has_the_parameter_gets_it(
    client, model, api, schema, imported, round_trip
):
    fixed = {"shop": 5, "x-region": "eu"}
    entry = {"kind": "openapi", "document": "api.json", "fixed": fixed, "confirm": False}
    gpt, _notes = round_trip(imported(entry))
    gpt.publish()
    made = [("find", {}), ("add", {}), ("any", {"body": {"shop": "6", "a": "b"}}), ("ping", {})]
    model.will(calls(*made), say("Done"))
    Chat.own(client, gpt).ask()
    sent = {request.path: request for request in api.requests}
    assert sent["/find?shop=5"].headers["x-region"] == "eu"
    assert sent["/add"].json == {"shop": 5}
    assert sent["/any"].json == {"shop": 5, "a": "b"}
    assert "x-region" not in sent["/ping"].headers
    assert "shop" not in str(model.asked[0]["tools"])
    assert gpt.spec.flow_tools()["find"].parameters == []


def test_a_name_that_no_operation_has_is_refused(schema, imported):
    with pytest.raises(ValidationError, match="for the fixed value: shpo"):
        imported({"kind": "openapi", "document": "api.json", "fixed": {"shpo": 5}})


def test_a_lists_dialog_reads_a_value_as_its_parameters_type(client, owner, api, schema):
    gpt = publish(owner)
    dialog = FunctionDialog(client, gpt, "openapi")
    dialog.press("list", {"function-text": schema})
    row = {"rows-TOTAL_FORMS": 1, "rows-0-name": "shpo", "rows-0-value": "five"}
    assert "for the fixed value: shpo" in dialog.post(row).text
    assert "shop: “five” does not fit" in dialog.post({"rows-0-name": "shop"}).text
    dialog.save({"rows-0-value": "5"})
    FunctionDialog(client, gpt).press("test", {"target": "find"})
    assert api.requests[0].path == "/find?shop=5"
    FunctionDialog(client, gpt).save()
    assert saved(gpt).fixed == {"shop": 5}


def test_an_mcp_tool_gets_them(client, model, asgi, imported, round_trip):
    server = MCPServer("Shop", log_level="CRITICAL")

    @server.tool()
    def stock(item: str, branch: int) -> str:
        return f"{item} in {branch + 1}"

    url = f"{asgi(server.streamable_http_app())}/mcp"
    entry = {"kind": "mcp", "url": url, "fixed": {"branch": 4}, "confirm": {"stock": False}}
    gpt, _notes = round_trip(imported(entry))
    FunctionDialog(client, gpt).save()
    gpt.publish()
    model.will(call("stock", item="lamp"), say("Done"))
    Chat.own(client, gpt).ask()
    assert tool_results(model) == ["lamp in 5"]
    assert "branch" not in str(model.asked[0]["tools"])
