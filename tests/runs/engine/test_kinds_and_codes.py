"""A step's tool kind and a run's error code, which code tests in place of their display texts."""

from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from builder.functions.kinds.client import ClientFunction
from builder.providers.models import Model
from runs.checks import draft_checks
from runs.engine.models import Run, Step
from tests.support.factories import Chat, document, function, publish, statuses, work
from tests.support.servers import Reply, call, say

ASK_THE_CLIENT = {"kind": "client", "name": "weather"}


def upgrade_as_if_stored_earlier():
    Step.objects.update(tool_kind="", is_simulated_in_checks=False)
    Run.objects.update(error_code="")
    migration = import_module("runs.engine.migrations.0006_earlier_steps_and_errors")
    migration.fill_in(apps, SimpleNamespace(connection=connection))


@pytest.mark.parametrize("is_upgraded", [False, True])
def test_each_call_has_the_kind_of_its_tool(client, owner, model, api, is_upgraded):
    other = {"kind": "gpt", "name": "other", "gpt": publish(owner).pk}
    gpt = publish(
        owner,
        knowledge=[document(owner, "a.txt", "Lamps").pk],
        functions=[function(api), other, ASK_THE_CLIENT],
    )
    model.will(
        call("search_knowledge", query="lamps"),
        call("order", id="7"),
        call("other", message="Hi"),
        say("Hello"),
        call("weather"),
    )
    run = Chat.own(client, gpt).ask()
    if is_upgraded:
        upgrade_as_if_stored_earlier()
    calls = run.steps.filter(kind="tool").values_list("tool_kind", "is_simulated_in_checks")
    assert list(calls) == [
        ("built_in", False),
        ("function", False),
        ("gpt", False),
        ("client", True),
    ]
    assert {step.tool_kind for step in run.steps.filter(kind="model")} == {""}


def test_a_saved_check_has_the_reply_of_each_call_that_it_will_not_make(client, owner, model, api):
    api.routes["/orders/7"] = Reply(b"Shipped")
    gpt = publish(owner, functions=[function(api, confirm=True)])
    model.will(call("order", id="7"), say("On its way"))
    chat = Chat.own(client, gpt)
    chat.ask()
    chat.answer("allow")
    assert draft_checks.check_from(chat.run).replies == {"order": "Shipped"}


def test_a_visitor_sees_the_result_that_they_gave(owner, model):
    chat = Chat.visit(publish(owner, functions=[ASK_THE_CLIENT]).links.create())
    model.will(call("weather"), say("Take a hat"))
    chat.ask()
    chat.client.post(chat.cards()[0], {"text": "Sunny and dry"})
    work()
    assert "Sunny and dry" in chat.page


@pytest.mark.parametrize("language", ["en", "zh-hans"])
def test_an_error_has_one_code_in_any_language(client, owner, model, settings, language):
    Model.objects.update(context_size=1000)
    client.cookies[settings.LANGUAGE_COOKIE_NAME] = language
    run = Chat.own(client, publish(owner)).ask("lamp " * 5000)
    assert run.language == language
    assert run.error_code == "prompt_too_long"


@pytest.mark.parametrize(
    ("status", "error", "code"),
    [
        ("done", "", ""),
        ("failed", "The model gave no answer. Try again.", "other"),
        ("limited", "This link has been turned off.", "limit_exceeded"),
        ("limited", "max_prompt_tokens", "max_prompt_tokens"),
        ("limited", "max_completion_tokens", "max_completion_tokens"),
    ],
)
def test_an_earlier_error_gets_its_code(client, owner, model, status, error, code):
    model.will(say("Hello"))
    Chat.own(client, publish(owner)).ask()
    Run.objects.update(status=status, error=error)
    upgrade_as_if_stored_earlier()
    assert Run.objects.get().error_code == code


def test_a_client_side_call_that_asks_first_then_waits_for_its_result(
    client, owner, model, monkeypatch
):
    action = ClientFunction.action
    monkeypatch.setattr(ClientFunction, "action", lambda self: replace(action(self), confirm=True))
    chat = Chat.own(client, publish(owner, functions=[ASK_THE_CLIENT]))
    model.will(call("weather"))
    assert statuses(chat.ask()) == ["waiting"]
    chat.answer("allow")
    assert statuses(chat.run) == ["asked"]
