"""Ask first, as it is set in the dialogs and in gpt.yaml."""

import json

import pytest

from builder.gpts.models import GPT
from builder.gpts.transfer import duplicator
from builder.gpts.transfer.importer import import_gpt
from tests.support.factories import Chat, function, publish, statuses
from tests.support.function_form import FunctionDialog, form
from tests.support.servers import call, say

ON = {"function-asks": ["false", "true"]}
OFF = {"function-asks": "false"}


def asking(gpt):
    functions = GPT.objects.get(pk=gpt.pk).spec.functions
    return [action.name for each in functions for action in each.actions() if action.asks_first]


@pytest.mark.parametrize(
    ("method", "box", "status", "badge"),
    [
        ("GET", ON, "waiting", "Asks first"),
        ("GET", OFF, "done", None),
        ("POST", ON, "waiting", "Asks first"),
        ("POST", OFF, "done", "Acts without asking"),
        ("POST", {}, "waiting", "Asks first"),
    ],
)
def test_a_request_asks_as_its_box_says(client, owner, model, api, method, box, status, badge):
    gpt = publish(owner)
    data = form(method=method, url=api.url) | box
    page = client.post(f"/gpts/{gpt.pk}/functions/new", data).text
    shown = [text for text in ("Asks first", "Acts without asking") if text in page]
    assert shown == ([badge] if badge else [])
    FunctionDialog(client, gpt).save()
    gpt.publish()
    model.will(call("order"), say("Done"))
    assert statuses(Chat.own(client, gpt).ask()) == [status]


@pytest.mark.parametrize("confirm", [None, True, False])
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_saving_the_dialog_as_it_is_changes_nothing(client, owner, api, method, confirm):
    gpt = publish(owner, functions=[function(api, method=method, confirm=confirm)])
    FunctionDialog(client, gpt).save()
    assert not GPT.objects.get().has_unpublished_changes


def test_python_asks_only_if_told_to(client, owner):
    gpt = publish(owner)
    FunctionDialog(client, gpt, "python").save({"function-name": "a", "function-code": "return 1"})
    assert asking(gpt) == []
    FunctionDialog(client, gpt).save(ON)
    assert asking(gpt) == ["a"]


def test_another_gpt_is_asked_once_the_person_allows_it(client, owner, model):
    expert = publish(owner, name="Expert")
    gpt = publish(owner)
    FunctionDialog(client, gpt, "gpt").save(ON | {"function-gpt": expert.pk})
    gpt.publish()
    model.will(call("Expert", message="Why?"), say("Because"), say("Done"))
    chat = Chat.own(client, gpt)
    assert statuses(chat.ask()) == ["waiting"]
    assert len(model.asked) == 1
    chat.answer("allow")
    assert chat.run.answer.text == "Done"


def test_what_the_asker_answers_has_no_box(client, owner):
    assert "Ask first" not in FunctionDialog(client, publish(owner), "client").page


def schema(**rules):
    methods = {"find": "get", "peek": "get", "add": "post", "pay": "post"}
    rules = {"pay": True} | rules
    paths = {
        f"/{name}": {method: {"operationId": name, "x-openai-isConsequential": rules.get(name)}}
        for name, method in methods.items()
    }
    return json.dumps(
        {"openapi": "3.1.0", "servers": [{"url": "https://a.example"}], "paths": paths}
    )


@pytest.fixture
def shop(client, owner):
    """A GPT whose GET `peek` asks, and whose POST `add` does not."""
    gpt = publish(owner)
    dialog = FunctionDialog(client, gpt, "openapi")
    dialog.press("list", {"function-text": schema()})
    assert dialog.values["asks"] == ["add", "pay"]
    assert "Asks first: 2 of 4" in dialog.save({"asks": ["peek", "pay"]})
    return gpt


def test_each_operations_choice_outlasts_the_dialog_and_copies(client, owner, shop, tmp_path):
    dialog = FunctionDialog(client, shop)
    assert "Changed" not in dialog.press("list")
    dialog.save()
    (tmp_path / "a.gpt").write_bytes(client.get(f"/gpts/{shop.pk}/export").getvalue())
    imported, _notes = import_gpt(tmp_path / "a.gpt", owner)
    for gpt in (shop, imported, duplicator.duplicate(GPT.objects.get(pk=shop.pk), owner)):
        assert asking(gpt) == ["peek", "pay"]


def test_a_documents_new_rule_for_an_operation_holds(client, shop):
    FunctionDialog(client, shop).save({"function-text": schema(find=True, add=True)})
    assert asking(shop) == ["find", "peek", "add", "pay"]


def test_an_operation_that_left_the_list_for_a_moment_still_asks(client, owner):
    dialog = FunctionDialog(client, publish(owner), "openapi")
    dialog.press("list", {"function-text": schema()})
    dialog.press("list", {"function-text": schema().replace("/add", "x-add"), "ticked": ["find"]})
    dialog.press("list", {"function-text": schema()})
    assert dialog.values["asks"] == ["add", "pay"]


def test_gpt_yaml_names_the_operations(owner, tmp_path):
    (tmp_path / "api.json").write_text(schema())
    entry = {
        "kind": "openapi",
        "document": "api.json",
        "confirm": {"GET /find": True, "pay": False},
    }
    (tmp_path / "gpt.yaml").write_text(json.dumps({"format": 1, "name": "A", "functions": [entry]}))
    assert asking(import_gpt(tmp_path, owner)[0]) == ["find", "add"]
