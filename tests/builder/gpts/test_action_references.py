"""Steps and checks, when the action that they name is renamed or removed."""

import json

import pytest
from mcp.server.mcpserver import MCPServer

from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from tests.support.factories import function, publish
from tests.support.function_form import FunctionDialog


def use(gpt, name, **arguments):
    """Gives the draft a step, a step of another architecture and a check that call an action."""
    steps = [
        {"name": "look", "kind": "call", "tool": name, "arguments": arguments},
        {"name": "say", "kind": "reply", "text": "{{look}}"},
    ]
    check = {
        "ask": "Where?",
        "calls": {"name": name, "arguments": arguments},
        "replies": {name: "A"},
    }
    architecture = {"kind": "code", "steps": steps, "shelved": {"chain": steps}}
    parts = Spec(architecture=architecture, checks=[check])
    with gpt.editing() as spec:
        spec.architecture = parts.architecture
        spec.checks = parts.checks
    return gpt


def assert_used(name, **arguments):
    spec = GPT.objects.get().spec
    for step in (spec.architecture.steps[0], spec.architecture.shelved["chain"][0]):
        assert (step.tool, step.arguments) == (name, arguments)
    [check] = spec.checks
    assert [(call.name, call.arguments) for call in check.calls] == [(name, arguments)]
    assert check.replies == {name: "A"}


@pytest.fixture
def gpt(owner, api):
    parameters = {"properties": {"id": {"type": "string", "maxLength": 9}, "note": {}}}
    entry = function(api, path="/orders", parameters=parameters)
    return use(publish(owner, functions=[entry]), "order", id="7", note="x")


def test_they_follow_a_new_name(client, gpt):
    page = FunctionDialog(client, gpt).save({"function-name": "查 订单"})
    assert "new name: the step “look”, the step “look” of Chain, the check “Where?”." in page
    assert_used("查 订单", id="7", note="x")
    assert not GPT.objects.get().spec.faults()


def test_they_follow_a_parameter_which_keeps_its_schema(client, gpt):
    FunctionDialog(client, gpt).save({"rows-0-name": "number"})
    assert_used("order", number="7", note="x")
    assert GPT.objects.get().spec.functions[0].parameters["properties"]["number"]["maxLength"] == 9


def test_they_follow_two_parameters_that_swap_names(client, gpt):
    FunctionDialog(client, gpt).save({"rows-0-name": "note", "rows-1-name": "id"})
    assert_used("order", note="7", id="x")


def test_a_parameter_that_became_fixed_is_reported(client, gpt):
    page = FunctionDialog(client, gpt).save({"rows-0-source": "fixed", "rows-0-value": "1"})
    assert "“order: id” can no longer be used, so change or remove: the step “look”" in page
    assert_used("order", id="7", note="x")


def test_a_save_that_renames_nothing_says_nothing(client, gpt):
    assert "new name" not in FunctionDialog(client, gpt).save()


def test_a_refused_save_renames_nothing(client, gpt):
    stale = FunctionDialog(client, gpt)
    FunctionDialog(client, gpt).save({"function-description": "Newer"})
    assert "changed elsewhere" in stale.post({"function-name": "other"}).text
    assert_used("order", id="7", note="x")


def test_removing_says_who_uses_it_before_and_after(client, gpt):
    assert "It is used by the step “look”" in client.get(f"/gpts/{gpt.pk}/edit").text
    page = client.post(f"{FunctionDialog(client, gpt).url}/remove").text
    assert "“order” can no longer be used, so change or remove: the step “look”" in page


def test_a_checks_question_stays_text_in_that_warning(client, gpt):
    with gpt.editing() as spec:
        spec.checks[0].ask = 'Is "A&B" <in>?'
    page = client.get(f"/gpts/{gpt.pk}/edit").text
    assert "the check “Is &quot;A&amp;B&quot; &lt;in&gt;?”" in page


def test_a_step_stays_with_the_built_in_tool_that_had_the_name(client, owner, api):
    gpt = use(publish(owner, tools=["browse"], functions=[function(api, "browse")]), "browse")
    FunctionDialog(client, gpt).save({"function-name": "order"})
    assert_used("browse")


def schema(name, path):
    paths = {path: {"get": {"operationId": name}}, "/ping": {"get": {"operationId": "ping"}}}
    return json.dumps(
        {"openapi": "3.1.0", "servers": [{"url": "https://a.example"}], "paths": paths}
    )


@pytest.fixture
def with_operations(client, owner):
    gpt = publish(owner)
    dialog = FunctionDialog(client, gpt, "openapi")
    dialog.press("list", {"function-text": schema("order", "/orders/{id}")})
    dialog.save({"asks": ["order"]})
    return use(gpt, "order", id="7")


@pytest.mark.parametrize("typed_on_the_way", [[], ["getOrder"], ["get", "getOrder"]])
def test_they_follow_an_operation_on_the_same_route(client, with_operations, typed_on_the_way):
    dialog = FunctionDialog(client, with_operations)
    for name in typed_on_the_way:
        dialog.press("list", {"function-text": schema(name, "/orders/{number}")})
    page = dialog.save({"function-text": schema("getOrder", "/orders/{number}")})
    assert "Renamed: order → getOrder" in page
    assert_used("getOrder", number="7")
    assert GPT.objects.get().spec.functions[0].operations[0].asks_first


def test_unticking_an_operation_says_who_uses_it(client, with_operations):
    page = FunctionDialog(client, with_operations).save({"ticked": ["ping"]})
    assert "“order” can no longer be used" in page


def test_an_operations_name_is_not_free_for_another_action(client, with_operations):
    dialog = FunctionDialog(client, with_operations, "client")
    assert "Another action has this name" in dialog.post({"function-name": "order"}).text


def test_they_follow_a_tool_that_has_only_another_name(client, owner, asgi):
    def stock(item: str) -> str:
        """How many there are."""
        return item

    server = MCPServer("Shop", log_level="CRITICAL")
    server.tool()(stock)
    gpt = publish(owner)
    url = f"{asgi(server.streamable_http_app())}/mcp"
    FunctionDialog(client, gpt, "mcp").save({"function-url": url})
    use(gpt, "stock", item="lamp")
    server.remove_tool("stock")
    server.tool(name="in_stock")(stock)
    dialog = FunctionDialog(client, gpt)
    dialog.press("list")
    dialog.save()
    assert_used("in_stock", item="lamp")
