"""The editor's form saves what its person changed, and nothing else."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from builder.gpts import draft_form, draft_summaries
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.providers.models import Connection
from tests.support.factories import Chat, publish
from tests.support.servers import Reply, say

SCHEMA = {"type": "object", "properties": {"total": {"type": "number"}}}
# For each field, a value of this person's and a value of another's.
TWO_VALUES = {
    "name": ("Mine", "Theirs"),
    "description": ("我的", "Theirs"),
    "instructions": ("One\ntwo", "Theirs"),
    "starters": ("a\nb", "c"),
    "model": ("small", "large"),
    "temperature": ("0.0", "1.5"),
    "reasoning_effort": ("low", "high"),
    "answer_schema": (json.dumps(SCHEMA, indent=2), '{\n  "type": "object"\n}'),
    "architecture": ("single", "router"),
    "max_steps": ("3", "4"),
}


class OpenForm:
    """An editor's form as it was filled, which posts all its values as a browser does."""

    def __init__(self, client, gpt):
        self.client, self.path = client, f"/gpts/{gpt.pk}/save"
        page = client.get(f"/gpts/{gpt.pk}/edit").context
        spec = page["gpt"].spec
        self.values = {key: draft_form.shown(spec, key) for key in draft_form.PATHS}
        self.values |= {"tools": spec.tools, "base": page["form"].initial["base"]}

    def save(self, **changes):
        self.reply = self.client.post(self.path, self.values | changes)
        return json.loads(self.reply.context["result"])


@pytest.fixture
def gpt(owner):
    return publish(owner)


def draft():
    return GPT.objects.get().spec


@pytest.mark.parametrize("key", TWO_VALUES)
def test_only_a_field_that_both_changed_is_a_conflict(client, gpt, key):
    mine, theirs = TWO_VALUES[key]
    first, second = OpenForm(client, gpt), OpenForm(client, gpt)
    second.save(**{key: theirs})
    assert first.save()["stored"][key]["text"] == theirs
    result = first.save(**{name: values[0] for name, values in TWO_VALUES.items()})
    assert result["conflicts"] == [key]
    assert "another tab" not in first.reply.text
    saved = {name: draft_form.shown(draft(), name) for name in TWO_VALUES}
    assert saved == {name: values[0] for name, values in TWO_VALUES.items()} | {key: theirs}
    first.save(**{key: mine}, base=json.dumps(result["bases"]))
    assert draft_form.shown(draft(), key) == mine


def test_capabilities_merge_switch_by_switch(client, owner):
    gpt = publish(owner, tools=["plan"])
    first, second = OpenForm(client, gpt), OpenForm(client, gpt)
    second.save(tools=["browse"])
    result = first.save(tools=["plan", "memory"])
    assert draft().tools == ["browse", "memory"]
    assert not result["conflicts"]


def test_a_form_that_is_sent_twice_is_no_conflict_and_no_change(client, gpt):
    form = OpenForm(client, gpt)
    typed = {"instructions": "One\r\ntwo ", "starters": " a  b \r\n\r\n你好", "temperature": ".50"}
    first = form.save(**typed)
    assert form.save(**typed) == first
    assert not first["conflicts"]
    assert (draft().instructions, draft().starters) == ("One\ntwo", ["a  b", "你好"])
    assert client.get(f"/gpts/{gpt.pk}/stamp").text == first["stamp"]


def test_values_that_the_form_cannot_show_survive_a_save(client, owner):
    odd_format = {"type": "json_schema", "json_schema": {"name": "a b", "schema": {}}}
    tuning = {"top_p": 0.5, "reasoning_effort": "odd", "response_format": odd_format}
    gpt = publish(
        owner, name="Two\nlines", instructions="\nA\r\nb\n", starters=["a\nb"], tuning=tuning
    )
    result = OpenForm(client, gpt).save(description="New")
    assert not result["errors"]
    assert draft() == gpt.spec.model_copy(update={"description": "New"})


@pytest.mark.parametrize(
    ("key", "text", "why"),
    [
        ("name", "x" * 257, "at most 256"),
        ("max_steps", "", "from 1 to 50"),
        ("architecture", "rocket", "valid choice"),
        *(("temperature", text, "from 0 to 2") for text in ("warm", "2.1", "-1", "nan")),
        ("answer_schema", '{\n"type": }', "line 2, column 9"),
        ("answer_schema", '{"name": "Ann", "age": 3}', "describes an object"),
        ("answer_schema", "[]", "describes an object"),
        ("answer_schema", '{"type": "json_schema", "json_schema": 1}', "describes an object"),
        ("answer_schema", '{"type": "object", "properties": {"a": {"type": "text"}}}', "a → type"),
        ("answer_schema", '{"type": "object", "maximum": 1e999}', "a number"),
        ("answer_schema", '{"type": "object", "title": "\\ud800"}', "cannot be stored"),
        ("answer_schema", '{"type": "object", "$ref": "#/$defs/gone"}', "leads to nothing"),
        ("answer_schema", '{"type": "object", "$ref": "other.json"}', "leads to nothing"),
        ("answer_schema", '{"name": "a b", "schema": {"type": "object"}}', "English letters"),
        ("answer_schema", '{"strict": "yes", "schema": {"type": "object"}}', "“strict” does not"),
        pytest.param("answer_schema", '{"not":' * 50 + "{}" + "}" * 50, "nested", id="deep"),
        pytest.param("answer_schema", "[" * 99_000, "nested", id="deeper"),
    ],
)
def test_an_invalid_field_is_explained_and_holds_up_only_publishing(client, gpt, key, text, why):
    form = OpenForm(client, gpt)
    result = form.save(**{key: text}, description="New", publish="1")
    assert why in result["errors"][key]
    assert draft() == gpt.spec.model_copy(update={"description": "New"})
    assert gpt.versions.count() == 1
    assert draft_form.label(key) in form.reply.context["refusal"]


def test_publish_does_not_take_along_what_is_not_on_the_screen(client, gpt):
    form = OpenForm(client, gpt)
    OpenForm(client, gpt).save(instructions="Unseen")
    form.save(publish="now")
    assert "changed elsewhere: Instructions" in form.reply.text
    form = OpenForm(client, gpt)
    form.save(publish="now", functions_shown="older")
    assert "changed elsewhere: Actions" in form.reply.text
    assert gpt.versions.count() == 1


@pytest.mark.parametrize("base", ["{", "[1]", "7"])
def test_a_form_with_a_damaged_base_saves_nothing(client, gpt, base):
    reply = client.post(f"/gpts/{gpt.pk}/save", {"base": base, "name": "New"})
    assert "out of date" in reply.text
    assert draft().name == "Shop"


WRAPPER = {"name": "bill", "strict": True, "schema": SCHEMA}


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        (SCHEMA, {"name": "answer", "strict": False, "schema": SCHEMA}),
        (WRAPPER, WRAPPER),
        ({"type": "json_schema", "json_schema": WRAPPER}, WRAPPER),
        ({"type": "json_schema", **WRAPPER}, WRAPPER),
    ],
)
def test_a_schema_may_be_bare_or_wrapped(client, gpt, given, sent):
    OpenForm(client, gpt).save(answer_schema=json.dumps(given))
    assert draft().tuning.response_format == {"type": "json_schema", "json_schema": sent}


@pytest.mark.parametrize("kind", ["agent", "single", "chain", "router", "machine"])
@pytest.mark.parametrize("api_name", ["chat", "responses"])
def test_the_settings_reach_the_model_until_they_are_cleared(client, gpt, model, kind, api_name):
    def answer(request):
        if api_name == "chat":
            return say("{}")
        message = {"type": "message", "content": [{"text": "{}"}]}
        return Reply({"object": "response", "output": [message]})

    model.routes["/v1/responses"] = model.routes["/v1/chat/completions"] = answer
    expected = {
        "temperature": 0,
        "reasoning_effort": "low",
        "response_format": {"type": "json_schema", "json_schema": WRAPPER},
    }
    if api_name == "responses":
        Connection.objects.update(api="responses")
        text = {"format": {"type": "json_schema", **WRAPPER}}
        expected = {"temperature": 0, "reasoning": {"effort": "low"}, "text": text}
    settings = {"temperature": "0", "reasoning_effort": "low", "answer_schema": json.dumps(WRAPPER)}
    OpenForm(client, gpt).save(**settings, architecture=kind, publish="1")
    Chat.own(client, gpt).ask()
    sent = model.requests[-1].json
    assert {name: sent.get(name) for name in expected} == expected
    OpenForm(client, gpt).save(**dict.fromkeys(settings, ""), publish="1")
    Chat.own(client, gpt).ask()
    assert expected.keys().isdisjoint(model.requests[-1].json)


def test_export_and_import_keep_the_settings(client, gpt):
    OpenForm(client, gpt).save(
        temperature="0", reasoning_effort="none", answer_schema=json.dumps(SCHEMA)
    )
    tuning = draft().tuning
    exported = b"".join(client.get(f"/gpts/{gpt.pk}/export"))
    client.post("/bring", {"source": "file", "file-file": SimpleUploadedFile("a.gpt", exported)})
    assert GPT.objects.exclude(pk=gpt.pk).get().spec.tuning == tuning


def test_a_summary_names_all_that_is_set(model):
    tuning = {"temperature": 0, "reasoning_effort": "high", "response_format": SCHEMA, "seed": 1}
    assert draft_summaries.model(Spec()) == "Default (scripted)"
    assert draft_summaries.model(Spec(model="gone", tuning=tuning)) == (
        "gone (not set up here) · Temperature 0 · Reasoning effort: High · Answers in JSON · seed"
    )
