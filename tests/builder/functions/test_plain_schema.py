"""Schemas with oneOf, anyOf, allOf or $ref at the top, which OpenAI and Anthropic refuse."""

import copy
import json
import random

import pytest
from jsonschema import Draft202012Validator

from builder.functions import plain_schema
from tests.support.factories import Chat, function, publish, statuses, tool_results
from tests.support.function_form import FunctionDialog
from tests.support.mcp_server import McpStandIn
from tests.support.servers import Reply, call, calls, say

REFUSED = {"oneOf", "anyOf", "allOf", "$ref", "not", "enum"}
CARD = {
    "properties": {"by": {"const": "card"}, "number": {"type": "string"}},
    "required": ["by", "number"],
}
BANK = {
    "properties": {
        "by": {"const": "bank"},
        "iban": {"$ref": "#/$defs/Iban"},
        "note": {"type": ["string", "null"]},
    },
    "required": ["by", "iban"],
}
DEFS = {"Card": CARD, "Bank": BANK, "Iban": {"type": "string", "minLength": 4}}
EITHER = [{"$ref": "#/$defs/Card"}, {"$ref": "#/$defs/Bank"}]
PAYMENTS = {
    "oneOf": {"oneOf": EITHER, "$defs": DEFS},
    "anyOf": {"anyOf": EITHER, "$defs": DEFS},
    "allOf": {"allOf": [{"type": "object"}, {"oneOf": EITHER}], "$defs": DEFS},
    "$ref": {"$ref": "#/$defs/Payment", "$defs": DEFS | {"Payment": {"oneOf": EITHER}}},
}
BY_CARD = {"by": "card", "number": "4242"}


def strictly(reply):
    """A reply from a model server that takes only a plain object as a tool's schema."""

    def answer(request):
        for tool in request.json["tools"]:
            schema = tool["function"]["parameters"]
            if schema.get("type") != "object" or REFUSED & schema.keys():
                return Reply({"error": {"message": "Invalid schema for function"}}, 400)
        return reply

    return answer


def offered(model):
    return model.asked[0]["tools"][0]["function"]


def paying(owner, api, parameters, path="/pay", **fields):
    pay = function(api, "pay", "POST", path, parameters=parameters, confirm=False, **fields)
    return publish(owner, functions=[pay])


def with_mcp_tool(client, owner, server, schema):
    annotations = {"readOnlyHint": True}
    tool = {"name": "pay", "inputSchema": {"type": "object"} | schema, "annotations": annotations}
    server.tools = [tool]
    gpt = publish(owner)
    FunctionDialog(client, gpt, "mcp").save({"function-url": server.address})
    gpt.refresh_from_db()
    gpt.publish()
    return gpt


@pytest.fixture
def server():
    with McpStandIn() as server:
        yield server


@pytest.mark.parametrize("kind", ["http", "mcp"])
@pytest.mark.parametrize("keyword", PAYMENTS)
@pytest.mark.processes
def test_one_object_is_offered_and_the_original_is_checked(
    client, owner, model, api, server, kind, keyword
):
    if kind == "mcp":
        gpt = with_mcp_tool(client, owner, server, PAYMENTS[keyword])
    else:
        gpt = paying(owner, api, PAYMENTS[keyword])
    wrong = [{"by": "card", "iban": "PT50"}, BY_CARD | {"iban": "PT50"}]
    attempts = [("pay", arguments) for arguments in [BY_CARD, *wrong]]
    model.will(strictly(calls(*attempts)), strictly(say("Paid")))
    assert statuses(Chat.own(client, gpt).ask()) == ["done", "failed", "failed"]
    assert offered(model)["parameters"] == {
        "type": "object",
        "properties": {
            "by": {"type": "string", "enum": ["card", "bank"]},
            "number": {"type": "string"},
            "iban": {"type": "string", "minLength": 4},
            "note": {"type": ["string", "null"]},
        },
        "required": ["by"],
    }
    assert (
        '(by="card", number) or (by="bank", iban, optional note)' in offered(model)["description"]
    )
    assert "('number' is a required property) or (by: 'bank'" in tool_results(model)[1]
    assert "unexpected" not in tool_results(model)[1]


def test_an_mcp_tool_that_takes_exactly_one_is_not_sent_both(client, owner, model, server):
    schema = {
        "properties": {"id": {"type": "integer"}, "name": {"type": "string"}},
        "oneOf": [{"required": ["id"]}, {"required": ["name"]}],
    }
    gpt = with_mcp_tool(client, owner, server, schema)
    model.will(calls(("pay", {"id": 1, "name": "Ann"}), ("pay", {"id": 1})), say("Paid"))
    Chat.own(client, gpt).ask()
    assert "more than one alternative" in tool_results(model)[0]
    assert server.calls == [{"id": 1}]


@pytest.mark.processes
def test_the_test_button_offers_the_parameters_of_every_alternative(client, owner, server):
    dialog = FunctionDialog(client, with_mcp_tool(client, owner, server, PAYMENTS["oneOf"]))
    assert "sample pay iban" in dialog.press("ask", {"target": "pay"})
    dialog.press("test", {"sample pay by": "card", "sample pay number": "4242"})
    assert server.calls == [BY_CARD]


def test_an_openapi_body_with_alternatives_is_one_argument(client, owner, model, api):
    body = {"content": {"application/json": {"schema": {"oneOf": EITHER}}}}
    document = {
        "openapi": "3.1.0",
        "servers": [{"url": api.url}],
        "paths": {"/pay": {"post": {"operationId": "pay", "requestBody": body}}},
        "$defs": DEFS,
    }
    gpt = publish(owner)
    FunctionDialog(client, gpt, "openapi").save({"function-text": json.dumps(document)})
    gpt.refresh_from_db()
    gpt.publish()
    attempts = [("pay", {"body": BY_CARD}), ("pay", {"body": {"by": "bank"}})]
    model.will(strictly(calls(*attempts)))
    assert statuses(Chat.own(client, gpt).ask()) == ["waiting", "failed"]


@pytest.mark.processes
def test_nulls_for_the_other_alternative_are_left_out(client, owner, model, api):
    model.will(call("pay", **BY_CARD, iban=None, note=None), say("Paid"))
    Chat.own(client, paying(owner, api, PAYMENTS["oneOf"])).ask()
    assert api.requests[0].json == BY_CARD


def test_a_fixed_value_is_hidden_even_where_it_tells_alternatives_apart(client, owner, model, api):
    defs = {name: {"properties": {"by": {"const": name}, "sum": {}}} for name in ("Card", "Bank")}
    gpt = paying(owner, api, {"oneOf": EITHER, "$defs": defs}, fixed={"by": "Card"})
    model.will(call("pay", sum=3), say("Paid"))
    Chat.own(client, gpt).ask()
    assert list(offered(model)["parameters"]["properties"]) == ["sum"]
    assert api.requests[0].json == {"sum": 3, "by": "Card"}


def test_a_placeholder_keeps_the_type_that_a_part_gives_it(client, owner, model, api):
    gpt = paying(owner, api, {"allOf": [{"properties": {"id": {"type": "integer"}}}]}, "/pay/{id}")
    model.will(call("pay", id=7), say("Paid"))
    Chat.own(client, gpt).ask()
    assert api.requests[0].path == "/pay/7"


def test_a_step_of_a_flow_can_name_the_parameters_of_every_alternative(owner, api):
    signature = paying(owner, api, PAYMENTS["$ref"]).spec.flow_tools()["pay"]
    assert signature.parameters == ["by", "number", "iban", "note"]


@pytest.mark.parametrize("ref", ["#", "#/$defs/loop", "#/$defs/gone", "#/$defs/0", "other.json"])
def test_references_that_loop_multiply_or_lead_nowhere_still_give_an_object(ref):
    defs = {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 9} for n in range(40)}
    defs |= {"40": {}, "loop": {"$ref": "#/$defs/loop"}}
    schema = {"$ref": ref, "properties": {"a": {"$ref": ref}}, "$defs": defs}
    assert list(plain_schema.merged(schema)["properties"]) == ["a"]


NAMES = "abcd"
VALUES = [0, 7, "x", "long", True, None, [1], {}]
LEAVES = [
    {},
    False,
    {"type": "string"},
    {"type": "string", "maxLength": 2},
    {"type": "integer", "minimum": 1},
    {"type": ["boolean", "null"]},
    {"type": "array", "items": {"type": "integer"}},
    {"const": "x"},
    {"enum": [0, "long"]},
    {"oneOf": [{"type": "integer"}, {"type": "string"}]},
    {"$ref": "#/$defs/leaf"},
]


def random_schema(dice, defs, depth):
    names = dice.sample(NAMES, dice.randint(0, 2))
    schema = {
        "properties": {name: dice.choice(LEAVES) for name in names},
        "required": [name for name in names if dice.random() < 0.3],
    }
    keywords = ["oneOf", "anyOf", "allOf", "$ref"]
    for keyword in dice.sample(keywords, dice.randint(depth // 2, depth)):
        parts = [random_schema(dice, defs, depth - 1) for _ in range(dice.randint(1, 3))]
        schema[keyword] = parts
        if keyword == "$ref":
            schema[keyword] = f"#/$defs/{len(defs)}"
            defs[str(len(defs))] = parts[0]
    return schema


def test_a_merged_schema_is_plain_and_takes_all_that_the_original_takes():
    dice = random.Random(16)
    taken = 0
    for _ in range(150):
        defs = {"leaf": {"type": "integer"}}
        schema = random_schema(dice, defs, 2) | {"$defs": defs}
        before = copy.deepcopy(schema)
        merged = plain_schema.merged(schema)
        assert schema == before
        assert merged.keys() == {"type", "properties", "required"}
        assert "$ref" not in json.dumps(merged)
        Draft202012Validator.check_schema(merged)
        original = Draft202012Validator(schema | {"unevaluatedProperties": False})
        plain = Draft202012Validator(merged | {"additionalProperties": False})
        for _ in range(30):
            names = dice.sample(NAMES, dice.randint(1, 2))
            arguments = {name: dice.choice(VALUES) for name in names}
            if original.is_valid(arguments):
                taken += 1
                assert plain.is_valid(arguments), (schema, arguments)
    assert taken > 100
