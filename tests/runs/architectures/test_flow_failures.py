"""A step that fails stops its flow, unless the builder gave it a path for failure."""

import json
import threading
from functools import partial

import pytest

from builder.functions import credentials
from builder.functions.kinds.http.function import HttpFunction
from builder.functions.models import Services
from builder.gpts.models import GPT
from builder.lib import outbound
from runs.architectures import failures
from tests.support.factories import Chat, document, function, publish, statuses, work
from tests.support.oauth_server import CLIENT_SECRET
from tests.support.servers import HANG_UP, Reply, delta, say, stream, usage

DONE = {"name": "done", "kind": "reply", "text": "Your money is back."}
REFUND = {"name": "pay", "kind": "call", "tool": "refund", "arguments": {"id": "{{question}}"}}
FAILED = "The call to “refund” failed. I stopped there."
DENIED = "The call to “refund” was not allowed, so it was not made. I stopped there."
AMOUNT = {"properties": {"amount": {"type": "integer"}}}
CUTS = ["length", "content_filter"]


@pytest.fixture
def visit(owner, model, api):
    def start(*steps, kind="chain", **fields):
        fields = {"functions": [function(api, "refund", "POST", confirm=False)]} | fields
        gpt = publish(owner, architecture={"kind": kind, "steps": list(steps)}, **fields)
        return Chat.visit(gpt.links.create())

    return start


@pytest.fixture
def web_search(api, owner):
    Services.objects.update_or_create(pk=1, defaults={"search": "searxng", "search_url": api.url})


def sorry(text="Sorry.", **fields):
    return {"name": "sorry", "kind": "reply", "text": text, **fields}


def cut(text, finish="length"):
    return stream(delta(content=text), delta(finish), usage())


def test_a_denied_call_stops_the_flow(visit, api):
    chat = visit(REFUND, DONE, functions=[function(api, "refund", "POST")])
    chat.ask("7")
    chat.answer("deny")
    assert chat.run.answer.text == DENIED
    assert not api.requests
    assert DENIED in chat.page
    assert "money" not in chat.page


@pytest.mark.parametrize("status", [400, 401, 404, 429, 500, 503])
def test_an_http_error_stops_the_flow_and_is_not_quoted(visit, api, status):
    api.routes["/orders/7"] = Reply({"error": "db-secret"}, status)
    chat = visit(REFUND, DONE)
    assert chat.ask("7").answer.text == FAILED
    assert "db-secret" not in chat.page


def test_a_call_that_times_out_stops_the_flow(visit, api, monkeypatch):
    monkeypatch.setattr(outbound, "fetch", partial(outbound.fetch, seconds=0.2))
    api.routes["/orders/7"] = Reply((late := threading.Event(), b"late"))
    run = visit(REFUND, DONE, functions=[function(api, "refund")]).ask("7")
    late.set()
    assert run.answer.text == FAILED


def test_a_call_that_got_no_reply_is_not_said_to_have_failed(visit, api):
    api.routes["/orders/7"] = HANG_UP
    chat = visit(REFUND, DONE)
    assert statuses(chat.ask("7")) == ["unknown"]
    chat.answer("deny")
    assert "“refund” got no reply: it may or may not have been" in chat.run.answer.text


def test_arguments_of_the_wrong_type_stop_the_flow(visit, api):
    refund = function(api, "refund", "POST", "/refund", parameters=AMOUNT)
    chat = visit(REFUND | {"arguments": {"amount": "{{question}}"}}, DONE, functions=[refund])
    assert chat.ask("lots").answer.text == FAILED
    assert not api.requests


@pytest.mark.parametrize("reply", [say("Five"), say('{"amount": "x"}'), cut('{"amount": 5}')])
def test_a_call_is_not_made_without_the_arguments_that_the_model_was_to_give(
    visit, api, model, reply
):
    refund = function(api, "refund", "POST", "/refund", parameters=AMOUNT, confirm=False)
    model.will(reply, reply)
    run = visit(REFUND | {"arguments": {}, "fill": True}, DONE, functions=[refund]).ask()
    assert "“refund” failed: the model gave no valid" in run.answer.text
    assert not api.requests


@pytest.mark.processes
def test_arguments_that_cannot_be_checked_fail_their_step(visit, api, model):
    broken = {"properties": {"amount": {"$ref": "#/$defs/gone"}}}
    refund = function(api, "refund", "POST", "/refund", parameters=broken, confirm=False)
    model.will(say('{"amount": 5}'), say('{"amount": 5}'))
    run = visit(REFUND | {"arguments": {}, "fill": True}, DONE, functions=[refund]).ask()
    assert "“refund” failed: the model gave no valid" in run.answer.text
    assert not api.requests


def test_a_tool_that_is_gone_stops_the_flow(visit):
    draw = REFUND | {"tool": "generate_image", "arguments": {"prompt": "A lamp"}}
    run = visit(draw, DONE, tools=["image"]).ask()
    assert run.answer.text.startswith("The call to “generate_image” failed.")


def test_refusing_to_sign_in_stops_the_flow(visit, owner, provider):
    refund = HttpFunction(name="refund", url=f"{provider.url}/me", auth=provider.auth)
    credentials.store(refund, CLIENT_SECRET, owner.pk)
    chat = visit(REFUND | {"arguments": {}}, DONE, functions=[refund])
    assert statuses(chat.ask()) == ["sign_in"]
    chat.answer("deny")
    assert chat.run.answer.text == DENIED


def test_a_web_search_that_failed_is_not_taken_for_one_that_found_nothing(
    visit, api, model, web_search
):
    api.routes["/search"] = Reply(b"Down", 500)
    model.will(say("lamps"))
    run = visit(tools=["web_search"]).ask()
    assert run.answer.text == "The web search failed. I stopped there."
    assert len(model.asked) == 1


def test_a_search_of_the_files_that_failed_stops_the_flow(visit, owner, monkeypatch):
    def broken(*arguments):
        raise RuntimeError

    monkeypatch.setattr("runs.tools.builtin.file_search.search", broken)
    run = visit(kind="code", knowledge=[document(owner, "a.txt", "Lamps").pk]).ask("Lamps")
    assert run.answer.text == "The search of the files failed. I stopped there."


def test_the_router_as_it_comes_does_not_answer_from_a_denied_call(visit, api, model):
    model.will(say('{"choice": "refund"}'), say('{"id": "7"}'), say("Your money is back."))
    chat = visit(kind="router", functions=[function(api, "refund", "POST")])
    chat.ask()
    chat.answer("deny")
    assert chat.run.answer.text == DENIED
    assert len(model.asked) == 2


def test_the_chain_as_it_comes_searches_for_the_question_if_its_query_is_cut_off(
    visit, owner, model
):
    model.will(cut("Opening"), say("Brass [1]."))
    run = visit(knowledge=[document(owner, "a.txt", "Lamps are brass").pk]).ask("Lamps?")
    assert run.steps.get(kind="tool").arguments == {"query": "Lamps?"}
    assert run.answer.text == "Brass [1]."


def test_a_call_that_succeeds_when_it_is_sent_again_goes_on(visit, api):
    replies = [HANG_UP, Reply({"ok": True})]
    api.routes["/orders/7"] = lambda request: replies.pop(0)
    chat = visit(REFUND, DONE)
    chat.ask("7")
    chat.answer("allow")
    assert chat.run.answer.text == "Your money is back."


def test_the_web_brief_goes_on_without_its_second_search(client, api, model, web_search, owner):
    found = Reply({"results": [{"title": "Pumps", "url": f"{api.url}/a", "content": "They cope"}]})
    api.routes["/search"] = lambda request: Reply(b"", 429) if "doubt" in request.path else found
    client.post("/examples/web-brief")
    (gpt := GPT.objects.get()).publish()
    model.will(say(json.dumps({"main": "pumps", "other": "doubt"})), say("They cope [1]."))
    assert Chat.own(client, gpt).ask().answer.text == "They cope [1]."
    assert "The web search failed." in model.asked[-1]["messages"][-1]["content"]


@pytest.mark.parametrize("finish", CUTS)
def test_text_that_was_cut_off_is_not_passed_on(visit, model, finish):
    model.will(cut("Take 25", finish))
    ask = {"name": "dose", "kind": "ask", "text": "{{question}}"}
    run = visit(ask, DONE | {"text": "{{dose}}"}).ask()
    assert run.answer.text.startswith("The step “dose” failed: the model's reply was cut off.")


@pytest.mark.parametrize("reply", [say("Seven"), say("{}"), cut('{"id": "7"} or rather')])
def test_fields_that_were_never_given_whole_are_not_passed_on(visit, model, reply):
    model.will(reply, reply)
    ask = {"name": "read", "kind": "ask", "text": "{{question}}", "fields": {"id": "The order's"}}
    assert "“read” failed: the model gave no valid reply" in visit(ask, DONE).ask().answer.text


@pytest.mark.parametrize("finish", CUTS)
def test_a_choice_that_was_cut_off_is_asked_again_and_then_left_to_the_default(
    visit, model, finish
):
    model.will(*[cut('It could be {"choice": "yes"}, but', finish)] * 2)
    options = [{"name": "yes", "to": "done"}, {"name": "no", "to": "sorry"}]
    choose = {"name": "may", "kind": "choose", "options": options, "default": "no"}
    assert visit(choose, DONE, sorry(), kind="router").ask().answer.text == "Sorry."
    assert "it was cut off" in model.asked[1]["messages"][-1]["content"]


def test_the_path_for_failure_is_taken_only_on_failure(visit, api):
    api.routes["/orders/8"] = Reply(b"db-secret", 500)
    chat = visit(REFUND | {"on_failure": "sorry"}, DONE, sorry("{{pay}} Write to us."))
    assert chat.ask("7").answer.text == "Your money is back."
    assert chat.ask("8").answer.text == "The call to “refund” failed. Write to us."
    assert "pay → sorry" in chat.page


@pytest.mark.parametrize(
    ("reply", "answers", "expected"),
    [
        (Reply(), ["deny"], "denied:"),
        (Reply(b"No such order", 404), ["allow"], "failed: HTTP 404\nNo such order"),
        (HANG_UP, ["allow", "deny"], "unknown:"),
    ],
)
def test_the_path_for_failure_can_tell_what_happened(visit, api, reply, answers, expected):
    api.routes["/orders/7"] = reply
    steps = [REFUND | {"on_failure": "sorry"}, DONE, sorry("{{pay.reason}}: {{pay.reply}}")]
    chat = visit(*steps, functions=[function(api, "refund", "POST")])
    chat.ask("7")
    for answer in answers:
        chat.answer(answer)
    assert chat.run.answer.text == expected


def test_a_model_on_the_path_for_failure_is_told_the_error(visit, api, model):
    api.routes["/orders/7"] = Reply(b"No such order", 404)
    model.will(say("There is no order 7."))
    visit(REFUND | {"on_failure": "sorry"}, DONE, sorry("{{pay}}", write=True)).ask("7")
    assert "failed.\nHTTP 404\nNo such order" in model.asked[0]["messages"][-1]["content"]


def test_an_ask_that_failed_gives_nothing_on_its_path(visit, model):
    model.will(cut("Take 25"))
    ask = {"name": "dose", "kind": "ask", "text": "{{question}}", "on_failure": "done"}
    assert visit(ask, DONE | {"text": "({{dose}})"}).ask().answer.text == "()"


def test_a_web_search_that_is_not_set_up_takes_the_path_for_failure(visit):
    search = {"name": "s", "kind": "search", "text": "x", "source": "web", "on_failure": "sorry"}
    assert visit(search, DONE, sorry()).ask().answer.text == "Sorry."


def test_a_machine_tries_again_after_a_wait_without_repeating_the_failed_call(visit, api):
    replies = [Reply(b"", 503), Reply({"ok": True})]
    api.routes["/orders/7"] = lambda request: replies.pop(0)
    chat = visit(
        REFUND | {"on_failure": "wish"},
        DONE | {"text": "{{pay.ok}}{{pay.reason}}"},
        {"name": "wish", "kind": "ask_user", "text": "Again?"},
        {"name": "again", "kind": "branch", "text": "{{wish}}", "then": "pay", "times": 1}
        | {"test": "equals", "against": "yes"},
        sorry(),
        kind="machine",
    )
    chat.ask("7")
    chat.client.post(chat.cards()[0], {"text": "yes"})
    work()
    assert chat.run.answer.text == "true"
    assert len(api.requests) == 2


def test_a_flow_that_stopped_tells_its_caller_so():
    assert failures.of_search("web").halt().finish == "halted"
