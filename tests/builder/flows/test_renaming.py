"""A step that is renamed takes its references and arrows along, and nothing else changes."""

import random

import pytest

from builder.flows.nodes import FlowNode
from builder.gpts.models import GPT
from tests.support.factories import function, publish
from tests.support.html_form import form_data

NAMES = ["a", "ab", "abc", "a-b", "order", "order_2", "查", "查询", "查询订单", "id", "yes", "7"]
UNUSABLE = ["", "question", "a b", "a.b", "{{a}}"]


def steps_named(names):
    """A valid machine with every kind of reference and arrow. Only these names vary."""
    read, order, test, pick, sorry, done, *searches = names

    def use(name, field=""):
        return "{{" + name + field + "}}"

    # The words of `NAMES` also stand where no step is meant.
    text = f"a ab {{a}} {use(read, '.id')}{{{{ {order}.a.ab }}}}\n{use('question')} 查询\n"
    options = [
        {"name": "a", "when": "ab\norder", "to": searches[0] if searches else done},
        {"name": "order", "to": read, "times": 1},
    ]
    steps = [
        {"name": read, "kind": "ask", "text": use("question"), "fields": {"id": "a"}},
        {
            "name": order,
            "kind": "call",
            "tool": "order",
            "arguments": {"id": f"{use(read, '.id')}\n{use(read)}"},
            "next": test,
            "on_failure": sorry,
        },
        {"name": test, "kind": "branch", "text": use(order), "against": use(read), "then": done},
        {"name": pick, "kind": "choose", "text": text, "options": options, "default": "a"},
        {"name": sorry, "kind": "reply", "text": use(order, ".reason")},
        *({"name": name, "kind": "search", "text": use(pick)} for name in searches),
        {"name": done, "kind": "reply", "text": text, "write": True},
    ]
    return [FlowNode(**step) for step in steps]


def in_order_of_steps(names):
    return [*names[:5], *names[6:], names[5]]


@pytest.mark.parametrize("seed", range(12))
def test_any_way_of_renaming_gives_the_flow_that_had_those_names(client, owner, api, seed):
    chance = random.Random(seed)
    pool = [*NAMES, "x", "xy", "xyz"]
    # The longer flow is folded.
    size = chance.choice([6, 6, 14])
    first, last = chance.sample(pool, size), chance.sample(pool, size)
    architecture = {"kind": "machine", "steps": steps_named(first)}
    gpt = publish(owner, functions=[function(api)], architecture=architecture)
    address = f"/gpts/{gpt.pk}/flow"
    form = form_data(client.get(address).text)
    detours = [(chance.randrange(size), chance.choice(pool + UNUSABLE)) for _ in range(8)]
    arrivals = chance.sample(list(enumerate(in_order_of_steps(last))), size)
    for position, name in [*detours, *arrivals]:
        form[f"{position}-name"] = name
        if chance.random() < 0.7:
            button = chance.choice(["", f"open {position}"])
            form = form_data(client.post(address, form | {"button": button}).text)
    client.post(address, form | {"button": "save"})
    assert GPT.objects.get().spec.architecture.steps == steps_named(last)


@pytest.mark.parametrize(("name", "why"), [("ab", "name is taken"), ("", "a name has 1 to")])
def test_a_name_that_cannot_be_used_is_named_and_kept_as_typed(client, owner, api, name, why):
    architecture = {"kind": "machine", "steps": steps_named(NAMES[:6])}
    gpt = publish(owner, functions=[function(api)], architecture=architecture)
    address = f"/gpts/{gpt.pk}/flow"
    form = form_data(client.get(address).text) | {"0-name": name, "button": "save"}
    page = client.post(address, form).text
    assert why in page
    assert form_data(page)["0-name"] == [name]
    assert GPT.objects.get().spec == gpt.spec
