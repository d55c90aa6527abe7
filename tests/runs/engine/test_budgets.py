"""No way of using a link gets past its budget, and every figure comes from one ledger."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from builder.accounts.models import ApiKey, User
from builder.functions.models import Services
from builder.ledger.models import Entry, Hold
from builder.ledger.queries import settle_abandoned_holds
from builder.providers.models import Connection
from builder.providers.types import Usage
from runs.engine import metering
from runs.engine.executor import execute
from runs.engine.models import Run
from tests.support.api_client import KeyClient
from tests.support.factories import Chat, publish, statuses
from tests.support.processes import eventually
from tests.support.servers import Reply, call, delta, say, stream, usage

BUDGET = 10_000
# By our estimate, each is 100 tokens.
WORDS = delta(content="lamps, " * 50)


@pytest.fixture
def link(admin, model):
    return publish(admin).links.create(daily_tokens=BUDGET, messages_per_minute=100)


def always(model, reply):
    model.routes["/v1/chat/completions"] = reply


def in_thread(run_id):
    with closing(connection):
        execute(run_id)


def ten_at_once(link, text="Hello"):
    chats = [Chat.visit(link) for _ in range(10)]
    assert [chat.post(text).status_code for chat in chats] == [200] * 10
    with ThreadPoolExecutor(10) as pool:
        list(pool.map(in_thread, [chat.run_id for chat in chats]))
    return [chat.run for chat in chats]


def figures(client, link):
    """Tokens today by the link's budget, by Insights and by People."""
    pages = {
        f"/gpts/{link.gpt_id}/links": r"([\d,]+) tokens used today",
        f"/gpts/{link.gpt_id}/insights": r"(?s)Tokens.*?>([\d,]+)<",
        "/settings/people": r"([\d,]+) tokens today",
    }
    found = (re.search(pattern, client.get(path).text)[1] for path, pattern in pages.items())
    return {int(figure.replace(",", "")) for figure in found}


def hidden_reasoning(request):
    """Uses 20,000 tokens that never stream, or as many as it is allowed."""
    most = request.json.get("max_tokens", 20_000)
    finish = "stop" if most >= 20_000 else "length"
    return stream(delta(finish, content="Hi"), usage(40, min(most, 20_000)))


@pytest.mark.parametrize("budget", [BUDGET, 70_000])
@pytest.mark.parametrize("reply", [stream(*[WORDS] * 7000), hidden_reasoning])
def test_ten_messages_at_once_stay_within_the_budget(link, model, client, reply, budget):
    link.daily_tokens = budget
    link.save()
    always(model, reply)
    runs = ten_at_once(link)
    assert 0.9 * budget <= link.spent_today <= 1.1 * budget
    assert {run.status for run in runs} <= {"done", "limited"}
    assert figures(client, link) == {link.spent_today}
    assert not Hold.objects.exists()


def test_ten_long_prompts_at_once_stay_within_the_budget(link, model):
    always(model, stream(delta("stop", content="Hi")))
    runs = ten_at_once(link, "lamps, " * 2000)
    assert [run.status for run in runs].count("done") == 2
    assert link.spent_today <= BUDGET


def test_short_answers_at_once_are_all_given_on_a_small_budget(link, model):
    always(model, say("Hi"))
    assert {run.answer.text for run in ten_at_once(link)} == {"Hi"}
    assert link.spent_today == 1200


def test_a_budget_smaller_than_a_prompt_pays_for_one(link, model):
    always(model, stream(delta("stop", content="Hi")))
    runs = ten_at_once(link, "lamps, " * 4000 + "灯" * 3000)
    assert sorted(run.status for run in runs) == ["done", *["limited"] * 9]
    assert len(model.asked) == 1


def test_an_endless_answer_is_cut_at_the_limit_and_kept_so_far(link, model):
    model.will(stream(*[WORDS] * 7000))
    chat = Chat.visit(link)
    assert chat.ask().status == "limited"
    assert "limit for today" in chat.page
    assert chat.run.answer.text.startswith("lamps, ")
    assert BUDGET <= link.spent_today <= BUDGET + 100


def test_a_long_answer_that_the_budget_covers_is_whole_and_has_no_limit_sent(link, model):
    link.daily_tokens = 500_000
    link.save()
    model.will(stream(*[WORDS] * 600, delta("stop")))
    assert Chat.visit(link).ask().status == "done"
    assert "max_tokens" not in model.asked[0]
    assert 60_000 < link.spent_today < 60_100


def test_a_server_that_refuses_the_budgets_limit_is_asked_without_it(link, model):
    model.will(Reply({"error": {"message": "max_tokens must be at most 8192"}}, 400), say("Hi"))
    assert Chat.visit(link).ask().answer.text == "Hi"
    assert link.spent_today == 120
    assert ["max_tokens" in request for request in model.asked] == [True, False]


@pytest.mark.parametrize("has_begun", [False, True])
def test_deleting_a_chat_during_its_answer_gives_nothing_back(link, model, client, has_begun):
    never = threading.Event()
    always(model, stream(*[WORDS] * has_begun, never))
    with ThreadPoolExecutor(1) as pool:
        for asked in range(1, 6):
            chat = Chat.visit(link)
            chat.post("lamps, " * 2000)
            working = pool.submit(in_thread, chat.run_id)
            eventually(lambda n=asked, w=working: len(model.asked) == n or w.done())
            chat.client.post(f"/c/{chat.conversation}/delete")
            working.result()
    never.set()
    assert len(model.asked) == 2
    assert 8000 < link.spent_today <= BUDGET
    assert figures(client, link) == {link.spent_today}
    assert not Run.objects.exists()


def test_a_try_that_was_cut_off_is_counted_with_the_one_that_worked(link, model):
    model.will(stream(WORDS, WORDS, done=False), Reply({}, 503), say("Hi"))
    run = Chat.visit(link).ask()
    assert run.answer.text == "Hi"
    assert run.steps.get().completion_tokens == 220
    assert link.spent_today == run.steps.get().response.usage.total


def test_retries_stop_at_the_budget(link, model):
    always(model, stream(WORDS, done=False))
    assert Chat.visit(link).ask("lamps, " * 3000).status == "limited"
    assert len(model.asked) == 1
    assert link.spent_today <= BUDGET


def test_a_picture_that_failed_costs_nothing(admin, model):
    Services.objects.create(pk=1, image_connection=Connection.objects.get(), image_model="draw")
    model.routes["/v1/images/generations"] = Reply({"error": "No"}, 400)
    link = publish(admin, tools=["image"]).links.create()
    model.will(call("generate_image", prompt="A lamp"), say("Sorry"))
    assert statuses(Chat.visit(link).ask()) == ["failed"]
    assert link.spent_today == 240


@pytest.mark.parametrize("whose", ["key", "user"])
def test_a_keys_and_a_users_budget_cut_an_answer_too(owner, model, whose):
    User.objects.update(daily_tokens=BUDGET if whose == "user" else None)
    key = KeyClient(ApiKey.objects.issue(owner, daily_tokens=BUDGET if whose == "key" else None))
    model.will(stream(*[WORDS] * 7000))
    key.run(publish(owner))
    assert Run.objects.get().status == "limited"
    assert BUDGET <= ApiKey.objects.get().spent_today <= BUDGET + 100


def test_figures_outlive_chats_and_gpts_and_the_ledger_has_no_text(link, model, client):
    model.will(say("Secret answer"), Reply({}, 401))
    for _ in range(2):
        chat = Chat.visit(link)
        chat.ask("Secret question")
        chat.client.post(f"/c/{chat.conversation}/delete")
    plots = client.get(f"/gpts/{link.gpt_id}/insights").context["plots"]
    assert [plot["total"] for plot in plots] == [2, 120, 1]
    client.post(f"/gpts/{link.gpt_id}/delete")
    assert "120 tokens today" in client.get("/settings/people").text
    assert "Secret" not in str(list(Entry.objects.values()))


def test_the_call_of_a_worker_that_died_is_charged_once(link, model):
    chat = Chat.visit(link)
    chat.post()
    with transaction.atomic():
        meter = metering.Meter(chat.run, "scripted", 700, 5000)
    settle_abandoned_holds()
    assert link.spent_today == 0
    Hold.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    settle_abandoned_holds()
    assert link.spent_today == 700
    assert not Hold.objects.exists()
    # It was only frozen.
    meter.settle(Usage(prompt=700, completion=30))
    assert link.spent_today == 730


def test_a_slow_call_keeps_its_hold_and_notes_what_it_has_used(link, model, monkeypatch):
    monkeypatch.setattr(metering, "RENEW_SECONDS", 0.02)
    model.will(stream(WORDS, rest := threading.Event(), delta("stop")))
    chat = Chat.visit(link)
    chat.post()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(in_thread, chat.run_id)
        eventually(Hold.objects.filter(completion_tokens=100).exists)
        rest.set()
    assert link.spent_today == chat.run.steps.get().response.usage.total


def test_insights_accounts_for_tokens_that_were_not_spent_in_chats(link, admin, model, client):
    model.will(say("Hi"))
    KeyClient(ApiKey.objects.issue(admin)).run(link.gpt)
    assert "used 120 more tokens" in client.get(f"/gpts/{link.gpt_id}/insights").text
