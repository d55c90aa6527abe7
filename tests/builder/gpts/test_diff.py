"""No difference between two specs gives an empty diff."""

import copy

import pytest
from pydantic import ValidationError

from builder.gpts import diff
from builder.gpts.cleanup import delete_for_good
from builder.gpts.spec import Spec
from tests.support.factories import document, publish
from tests.support.whitespace import one_line

pytestmark = pytest.mark.django_db(transaction=True)

OPERATION = {
    "description": "",
    "method": "GET",
    "path": "/pets",
    "url": "https://pets.example/pets",
    "parameters": {"properties": {"id": {"type": "string"}}, "required": ["id"]},
    "places": {"id": {"location": "query", "name": "id"}},
    "media_type": "",
    "confirm": None,
}
TOOL = {"name": "find", "description": "", "parameters": {}, "read_only": True, "asks": False}
STEP = {"name": "a", "kind": "choose", "options": [{"name": "x", "to": "a"}], "fields": {"f": "g"}}
FULL = Spec(
    name="Shop",
    description="Lamps",
    picture="abc",
    instructions="Be kind.",
    starters=["Hi", "Bye"],
    model="small",
    architecture={"kind": "machine", "steps": [STEP], "shelved": {"chain": [STEP]}},
    knowledge=["file-1", "file-2"],
    open_files=True,
    interpreter_files=["file-1", "file-2"],
    tools=["plan", "memory"],
    functions=[
        {"name": "order", "url": "https://shop.example", "auth": {"kind": "bearer", "secret": "a"}},
        {
            "kind": "openapi",
            "name": "Pets",
            "url": "https://pets.example",
            "document": "d",
            "operations": [OPERATION | {"name": "list_pets"}, OPERATION | {"name": "get_pet"}],
        },
        {"kind": "mcp", "url": "https://mcp.example", "tools": [TOOL], "unticked": ["x"]},
        {"kind": "python", "name": "area", "code": "return 1"},
        {"kind": "client", "name": "weather"},
        {"kind": "gpt", "name": "expert", "gpt": "asst_1"},
    ],
    checks=[{"ask": "Hi", "contains": ["a", "b"], "calls": "order", "replies": {"order": "1"}}],
    stores=["vs_1", "vs_2"],
    uploads=["file-3", "file-4"],
    searching={"passages": 3, "only": {"type": "eq", "key": "year", "value": "2024"}},
    tuning={"temperature": 1, "reasoning_effort": "low", "response_format": {"type": "text"}},
)


def variations(value):
    """Copies of plain data, each with one thing changed at some depth."""
    if isinstance(value, dict):
        yield value | {"new": "x"}
        for key, item in value.items():
            yield from (value | {key: other} for other in variations(item))
    elif isinstance(value, list):
        yield from (value[::-1], value[1:], value + value[:1], [*value, "x"], None)
        for position, item in enumerate(value):
            for other in variations(item):
                yield [*value[:position], other, *value[position + 1 :]]
    elif isinstance(value, str):
        yield from (value + "x", value + "\n", value + " ", "")
    elif isinstance(value, bool):
        yield not value
    elif value is None:
        yield from (True, False, 0, "", "x", [], {})
    else:
        yield from (value + 1, 0, None)


@pytest.mark.parametrize("field", Spec().model_dump())
def test_every_change_of_every_field_is_shown(field):
    base = Spec(**{field: getattr(FULL, field)})
    shown = 0
    for value in variations(base.model_dump()[field]):
        try:
            changed = Spec(**{field: copy.deepcopy(value)})
        except ValidationError:
            continue
        if changed != base:
            [(label, lines)] = diff.changes(base, changed)
            assert any(mark in "+-!" for mark, _text in lines), value
            assert label == diff.SECTION_LABELS[field]
            shown += 1
    assert shown


def changed(change):
    spec = FULL.model_copy(deep=True)
    change(spec)
    [(label, lines)] = diff.changes(FULL, spec)
    return label, [(mark, text.strip()) for mark, text in lines]


def test_ask_first_is_shown_under_its_action_and_its_operation():
    label, lines = changed(lambda spec: setattr(spec.functions[1].operations[1], "confirm", True))
    assert label == "Actions"
    assert lines[:2] == [(" ", "Name: Pets"), (" ", "Name: get_pet")]
    assert [line for line in lines if line[0] != " "] == [("+", "Ask first: yes")]


def test_a_new_key_is_told_of_and_not_shown():
    _label, lines = changed(lambda spec: setattr(spec.functions[0].auth, "secret", "b"))
    assert lines == [("!", "The key of “order” changed.")]


def test_settings_of_the_model_are_named_in_words():
    tuning = {"temperature": 0, "reasoning_effort": "high", "response_format": {"type": "text"}}
    [(label, lines)] = diff.changes(Spec(), Spec(tuning=tuning))
    assert label == "Model settings"
    assert [text for _mark, text in lines][:3] == [
        "Temperature: 0.0",
        "Reasoning effort: high",
        "JSON schema for the answer:",
    ]


def test_a_new_copy_of_a_file_is_told_from_the_earlier_one(client, owner):
    old, new = document(owner, "prices.txt", "10"), document(owner, "prices.txt", "20")
    gpt = publish(owner, knowledge=[old.pk])
    with gpt.editing() as spec:
        spec.knowledge = [new.pk]
    gpt.publish()
    page = client.get(f"/gpts/{gpt.pk}/versions").text
    assert "<del>prices.txt (earlier copy, 2" in page
    assert "<ins>prices.txt (new copy, 2" in page
    for each in (old, new):
        delete_for_good(each.content)
    assert "since been deleted for good" in one_line(client.get(f"/gpts/{gpt.pk}/versions").text)
