"""Save as check: what it keeps of an answer, and what it then expects."""

import json

import pytest

from builder.gpts.models import GPT
from runs.checks import figures, runner
from tests.support.factories import Chat, document, function, publish, tool_results, work
from tests.support.html_form import form_data
from tests.support.servers import Reply, call, say


def saved_check(client, chat):
    """Presses Save as check, and then Save."""
    address = f"/runs/{chat.run_id}/check"
    client.post(address, form_data(client.get(address).text))
    [check] = GPT.objects.get().spec.checks
    return check


def failures():
    gpt = GPT.objects.get()
    runner.work(comparison := runner.begin(gpt, [gpt.spec], 1))
    return comparison.trials.get().failures


def verdict(meets):
    return say(json.dumps({"reason": "Compared.", "meets": meets}))


@pytest.mark.parametrize(
    ("name", "wire_name", "method"),
    [
        ("order", "order", "GET"),
        ("look up order", "look_up_order", "GET"),
        ("退款 {x}", "x", "POST"),
        ("none", "none", "POST"),
    ],
)
def test_the_reply_of_an_action_is_kept_whole(client, owner, model, api, name, wire_name, method):
    reply = "Order 7\n\nstatus | lost"
    api.routes["/orders/7"] = Reply(reply.encode())
    chat = Chat.own(client, publish(owner, functions=[function(api, name, method, confirm=True)]))
    model.will(*[call(wire_name, id="7"), say("Lost")] * 2)
    chat.ask()
    chat.answer("allow")
    assert saved_check(client, chat).replies == {name: reply}
    assert failures() == []
    assert tool_results(model) == [reply]
    assert len(api.requests) == 1


def test_what_the_person_answered_a_step_is_kept(client, owner, model):
    steps = [
        {"name": "city", "kind": "ask_user", "text": "Which city?"},
        {"name": "reply", "kind": "reply", "text": "{{city}}!"},
    ]
    chat = Chat.own(client, publish(owner, architecture={"kind": "code", "steps": steps}))
    chat.ask()
    client.post(chat.cards()[0], {"text": "北京"})
    work()
    assert saved_check(client, chat).replies == {"ask_user": "北京"}
    assert failures() == []


@pytest.mark.parametrize(
    ("answer", "reworded", "wrong", "opposite"),
    [
        (
            "You have **45 days**.\nSee section 3 for more.",
            "Returns are open for forty-five days.",
            "You have 30 days.",
            "Not even within 45 days.",
        ),
        ("可在45天内退货。", "退货期限是四十五天。", "可在三十天内退货。", "45天内也不能退货。"),
    ],
)
def test_a_plain_answer_becomes_the_standard(
    client, owner, model, answer, reworded, wrong, opposite
):
    chat = Chat.own(client, publish(owner))
    model.will(say(answer))
    chat.ask("How long do I have for order 12?")
    check = saved_check(client, chat)
    assert (check.answer, check.contains) == (answer, ["45"])
    model.will(say(answer))
    assert failures() == []
    model.will(say(wrong))
    assert failures() == ["It lacks “45”."]
    model.will(say(reworded), verdict(True))
    assert failures() == []
    assert answer in model.asked[-1]["messages"][-1]["content"]
    model.will(say(opposite), verdict(False))
    assert failures() == ["Model-judged: Compared."]


def test_an_answer_from_a_file_expects_the_file_and_the_facts(client, owner, model):
    knowledge = [document(owner, "policy.txt", "Lamps can be returned within 45 days.").pk]
    chat = Chat.own(client, publish(owner, knowledge=knowledge, architecture={"kind": "single"}))
    model.will(say("Within 45 days [1]."))
    chat.ask("Can lamps be returned?")
    check = saved_check(client, chat)
    assert (check.answer, check.contains, check.cites) == (
        "Within 45 days.",
        ["45"],
        ["policy.txt"],
    )


def test_a_visitors_unanswered_question_is_no_standard(client, owner, model):
    knowledge = [document(owner, "policy.txt", "Lamps can be returned.").pk]
    gpt = publish(owner, knowledge=knowledge, architecture={"kind": "single"})
    chat = Chat.visit(gpt.links.create())
    model.will(say("I do not know."))
    chat.ask("Do you sell tea?")
    client.post(f"/runs/{chat.run_id}/check")
    [check] = GPT.objects.get().spec.checks
    assert not check.answer
    assert "rather than saying that it cannot" in check.judge


@pytest.mark.parametrize(
    ("answer", "facts"),
    [
        ("Order 12 costs $1,200.50. It weighs 3 kg.", ["1,200.50"]),
        ("Do this:\n1. Unplug it.\n2. Wait 30 seconds.", ["30"]),
        ("Write to help@shop.example with SAVE20.", ["help@shop.example", "SAVE20"]),
        ("请联系help@shop.example。", ["help@shop.example"]),
        ("Twenty-five days, says page 4.", ["25"]),
        ("We open at 9:00, or 10 am on 2024-03-05.", []),
        ("One of us will call you.", []),
        ("十分抱歉，第三条规定七天内可退。", ["7"]),
        ("每年有１５天年假，3月5日起算。", ["15"]),
        ("上限是3万元。", ["30000"]),
    ],
)
def test_key_facts_are_those_that_a_rewording_keeps(answer, facts):
    assert figures.key_facts(answer, "What of order 12?") == facts
    assert all(fact in answer or figures.has_number(answer, fact) for fact in facts)


@pytest.mark.parametrize(
    ("text", "number", "expected"),
    [
        ("It is 1200.", "1,200", True),
        ("One thousand two hundred and five", "1205", True),
        ("a hundred", "100", True),
        ("1.5 million", "1500000", True),
        ("一千二百零五元", "1205", True),
        ("十五天", "15", True),
        ("三万元", "30000", True),
        ("forty-five", "5", False),
        ("四十五天", "15", False),
        ("someone, often", "10", False),
    ],
)
def test_a_number_is_found_however_it_is_written(text, number, expected):
    assert figures.has_number(text, number) is expected
