import random
from contextlib import suppress

import pytest

from builder.flows import defaults, diagram, rules
from builder.flows.graph import FlowGraph
from builder.flows.nodes import ARCHITECTURE_KINDS, Architecture, FlowNode

TOOLS = {"order": defaults.ToolSignature("Where an order is", ["id"], ["id"])}
END = {"name": "end", "kind": "reply", "text": "Bye"}
LOOP = {"name": "a", "kind": "branch", "text": "{{question}}", "then": "a"}
CHOOSE = {"name": "a", "kind": "choose", "options": [{"name": "x", "to": "end"}], "default": "x"}


def search(name, text="x", **fields):
    return {"name": name, "kind": "search", "text": text, **fields}


@pytest.mark.parametrize(
    ("kind", "steps", "why"),
    [
        ("chain", [search("a", "{{b}}"), search("b"), END], "{{b}} is not the result"),
        ("chain", [search("a", "{{nothing}}"), END], "{{nothing}} is not the result"),
        ("chain", [search("a", next="gone"), END], "no step “gone”"),
        ("chain", [search("a", on_failure="gone"), END], "no step “gone”"),
        ("chain", [search("b", next="a"), END, search("a", on_failure="end")], "leads nowhere"),
        ("chain", [search("a", on_failure="a"), END], "only a state machine"),
        ("machine", [search("a", on_failure="a"), END], "no limit"),
        ("router", [CHOOSE | {"on_failure": "end"}, END], "has no path for failure"),
        ("chain", [END, search("a", next="end")], "no arrow leads"),
        ("chain", [search("a")], "leads nowhere"),
        ("chain", [search("a"), search("a"), END], "name is taken"),
        ("chain", [CHOOSE, END], "chooses nothing"),
        ("router", [LOOP | {"times": 2}, END], "only a state machine"),
        ("router", [CHOOSE | {"default": "y"}, END], "its default"),
        ("machine", [LOOP, END], "no limit"),
        ("code", [END | {"name": "a", "write": True}], "no step asks"),
        ("code", [{"name": "a", "kind": "call", "tool": "pay"}, END], "no action"),
        ("code", [{"name": "a", "kind": "call", "tool": "order"}, END], "value for “id”"),
    ],
)
def test_a_fault_is_named_with_its_step(kind, steps, why):
    [fault] = rules.faults(kind, [FlowNode(**step) for step in steps], TOOLS)
    assert fault.startswith("Step “a”")
    assert why in fault


@pytest.mark.parametrize("kind", ARCHITECTURE_KINDS[:-1])
@pytest.mark.parametrize("names", ["", "search_knowledge web_search reply route 查询订单 查询库存"])
def test_each_architecture_as_it_comes_is_valid(kind, names):
    tools = {name: defaults.ToolSignature("", ["query"], ["query"]) for name in names.split()}
    assert rules.faults(kind, defaults.default_nodes(kind, tools), tools) == []


@pytest.mark.parametrize("kind", ["router", "machine"])
def test_standard_steps_with_many_tools_are_valid_and_drawn_short(kind):
    tools = {f"op{number}": defaults.ToolSignature("", [], []) for number in range(190)}
    nodes = defaults.default_nodes(kind, tools)
    assert rules.faults(kind, nodes, tools) == []
    drawn = diagram.lay_out(nodes)
    names = [box.node.name for box in drawn.boxes]
    assert "op7 and 182 more" in names
    assert len(names) < 15
    assert "op7 and 182 more" in {line.arrow.end for line in drawn.lines}


def test_a_long_path_in_a_loop_is_refused():
    steps = [*(search(f"s{n}") for n in range(60)), LOOP | {"then": "s0", "times": 5}, END]
    [fault] = rules.faults("machine", [FlowNode(**step) for step in steps], {})
    assert "over 300 steps" in fault


def test_trying_another_architecture_keeps_the_builders_steps():
    own = Architecture(kind="code", steps=[END])
    assert not own.switched_to("router").steps
    assert own.switched_to("router").switched_to("agent").switched_to("code") == own


def test_a_path_for_failure_is_drawn_apart_from_the_path_for_success():
    steps = [FlowNode(**search("a", on_failure="end")), FlowNode(**END)]
    success, failure = diagram.lay_out(steps).lines
    assert failure.arrow.on_failure
    assert failure.path != success.path


def test_every_walk_through_a_flow_that_is_accepted_ends_in_a_reply():
    chance, accepted = random.Random(6), 0
    for _ in range(1500):
        names = [*"abc", "end"]
        steps = [
            FlowNode(
                **LOOP | {"name": n, "then": chance.choice(names), "times": chance.randrange(3)}
            )
            for n in names[:-1]
        ]
        steps[1] = chance.choice(
            [steps[1], FlowNode(**search("b", on_failure=chance.choice(names)))]
        )
        for step in steps:
            step.next = chance.choice(["", "", *names])
        diagram.lay_out(steps := [*steps, FlowNode(**END)])
        if rules.faults("machine", steps, {}):
            continue
        accepted += 1
        graph, at, taken = FlowGraph(steps), "a", []
        with suppress(IndexError):
            while len(taken) < 999:
                free = [a for a in graph.arrows[at] if not a.times or taken.count(a) < a.times]
                taken.append(arrow := chance.choice(free))
                at = arrow.end
        low, high = graph.count(set("abc"))
        assert at == "end"
        assert low <= len(taken) <= high
        assert high <= rules.MAX_VISITS
    assert accepted > 50
