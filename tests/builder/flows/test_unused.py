"""The editor names what an architecture never uses, and offers one that does use it."""

import json

import pytest

from builder.flows.nodes import ARCHITECTURE_KINDS
from builder.gpts import unused
from builder.gpts.spec import Spec
from builder.gpts.tool_catalog import SWITCHES
from tests.support.factories import Chat, document, function, publish
from tests.support.servers import Reply, say

ORDER = {"name": "look up", "url": "https://shop.example/{id}"}
END = {"name": "end", "kind": "reply", "text": "Bye"}


def choice(name):
    return say(json.dumps({"choice": name}))


def mcp(*names):
    tool = {"description": "", "parameters": {}, "read_only": True, "asks": False}
    tools = [tool | {"name": name} for name in names]
    return {"kind": "mcp", "url": "https://mcp.example", "tools": tools}


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("code", ["Web search", "Memory", "look up"]),
        ("single", ["Web search", "Memory", "look up"]),
        ("chain", ["Memory", "look up"]),
        ("router", None),
        ("machine", None),
        ("agent", None),
    ],
)
def test_each_architecture_says_what_it_leaves_unused(kind, names):
    fields = {"knowledge": ["file-1"], "tools": ["web_search", "memory"], "functions": [ORDER]}
    found = unused.find(Spec(architecture={"kind": kind}, **fields))
    assert found == (names and unused.UnusedParts(names, remedy="router"))


@pytest.mark.parametrize("kind", ARCHITECTURE_KINDS)
@pytest.mark.parametrize("switch", SWITCHES)
def test_the_remedy_leaves_nothing_unused(kind, switch):
    spec = Spec(architecture={"kind": kind}, tools=[switch], functions=[ORDER])
    found = unused.find(spec)
    spec.architecture = spec.architecture.switched_to(found.remedy if found else kind)
    assert unused.find(spec) is None
    assert switch != "plan" or spec.architecture.kind == "agent"


def test_own_steps_are_told_of_each_tool_and_of_the_files_that_they_leave_out():
    steps = [{"name": "call", "kind": "call", "tool": "a"}, END]
    architecture = {"kind": "router", "steps": steps}
    spec = Spec(architecture=architecture, knowledge=["file-1"], functions=[mcp("a", "b", "c")])
    assert unused.find(spec) == unused.UnusedParts(["Knowledge", "b", "c"], remedy="machine")


def test_a_tool_that_another_of_its_name_hides_needs_the_agent():
    spec = Spec(architecture={"kind": "router"}, functions=[mcp("a"), mcp("a", "b")])
    assert unused.find(spec) == unused.UnusedParts(["a"], remedy="agent")


def test_the_editor_names_what_is_unused_as_text(client, owner):
    functions = [ORDER | {"name": "<b>order"}]
    gpt = publish(owner, architecture={"kind": "single"}, functions=functions)
    page = client.get(f"/gpts/{gpt.pk}/edit").text
    assert "With Single call, this GPT never uses:" in page
    assert "<strong>&lt;b&gt;order</strong>" in page
    assert "Switch to Router" in page


@pytest.fixture
def machine(client, owner, model, api):
    api.routes["/orders/7"] = Reply(b"Lost")
    api.routes["/refunds/7"] = Reply(b"Refunded")
    gpt = publish(
        owner,
        architecture={"kind": "machine"},
        knowledge=[document(owner, "policy.txt", "Lost orders are refunded.").pk],
        functions=[function(api), function(api, "refund", "POST", "/refunds/{id}")],
    )
    return Chat.own(client, gpt)


def test_the_standard_machine_uses_actions_in_turn_and_asks_first(machine, model, api):
    arguments = say('{"id": "7"}')
    model.will(choice("order"), arguments, choice("refund"), arguments, choice("answer"), say("OK"))
    assert machine.ask("Refund order 7 if it is lost").status == "waiting"
    assert [request.method for request in api.requests] == ["GET"]
    machine.answer("allow")
    assert [request.method for request in api.requests] == ["GET", "POST"]
    assert machine.run.answer.text == "OK"
    prompt = model.asked[-1]["messages"][-1]["content"]
    assert all(text in prompt for text in ("Lost orders are refunded.", "Lost\n", "Refunded"))


def test_the_standard_machine_stops_at_an_action_that_is_denied(machine, model, api):
    model.will(choice("refund"), say('{"id": "7"}'))
    machine.ask("Refund order 7")
    machine.answer("deny")
    assert "was not allowed" in machine.run.answer.text
    assert not api.requests


def test_the_standard_machine_answers_after_three_actions(machine, model, api):
    model.will(*[choice("order"), say('{"id": "7"}')] * 3, say("It is lost"))
    assert machine.ask("Where is order 7?").answer.text == "It is lost"
    assert len(api.requests) == 3


def test_the_standard_machine_gives_each_action_the_results_before_it(machine, model, api):
    api.routes["/orders/8"] = Reply(b"Shipped")
    model.will(choice("order"), say('{"id": "7"}'), choice("order"), say('{"id": "8"}'))
    model.will(choice("answer"), say("One is lost"))
    machine.ask("Where are orders 7 and 8?")
    prompts = [asked["messages"][-1]["content"] for asked in model.asked]
    assert 'order {"id": "7"} gave:\nLost' in prompts[3]
    assert 'order {"id": "7"} gave:\nLost\n\norder {"id": "8"} gave:\nShipped' in prompts[-1]
