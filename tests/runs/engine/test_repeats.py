"""A passage that the prompt already has is referred to, and one that it lacks is not."""

import json

import pytest

from builder.providers.models import Model
from runs.engine.prompt import fitting
from runs.engine.prompt.messages import Exchange
from tests.support.factories import Chat, document, prompt_messages, publish, tool_results, work
from tests.support.hits import hit, long_pages, will_find
from tests.support.servers import call, calls, say, say_json

SEARCH = call("search_knowledge", query="lamp")


@pytest.fixture
def file(owner, monkeypatch):
    file = document(owner, "a.pdf", long_pages(8, per_page=3))
    will_find(monkeypatch, [hit(file, "P1start")])
    return file


@pytest.fixture
def chat(client, owner, file):
    return Chat.own(client, publish(owner, knowledge=[file.pk]))


def times_sent(model, words="P1end"):
    return json.dumps(model.asked[-1]).count(words)


def test_a_source_is_sent_once_and_can_still_be_cited(chat, model):
    model.will(SEARCH, SEARCH, say("Yes"), SEARCH, say("Yes [1]"))
    chat.ask()
    run = chat.ask()
    assert times_sent(model) == 1
    assert tool_results(model)[-1].endswith("[1] a.pdf, page 1:\n(Already given above, in [1].)")
    assert "P1end" in run.cited.get().text


def test_the_prompt_only_grows_at_its_end(chat, model):
    model.will(SEARCH, SEARCH, say("Yes"), SEARCH, say("Yes"))
    chat.ask()
    chat.ask()
    last = model.asked[-1]["messages"]
    assert all(last[: len(asked["messages"])] == asked["messages"] for asked in model.asked)


def test_calls_that_are_made_together_repeat_nothing(chat, model):
    model.will(calls(*[("search_knowledge", {"query": word}) for word in "ab"]), say("Yes"))
    chat.ask()
    assert times_sent(model) == 1


def test_of_a_page_only_the_new_passages_are_sent(chat, model, file, monkeypatch):
    best = [hit(file, f"P{number}start") for number in (3, 6, 9)]
    will_find(monkeypatch, [*best, hit(file, "P1start")], [hit(file, "P0start")])
    model.will(SEARCH, SEARCH, say("Yes [5]"))
    run = chat.ask()
    assert [times_sent(model, f"P{number}end") for number in range(3)] == [1, 1, 1]
    assert "(Already given above, in [4].)" in tool_results(model)[-1]
    assert "P1end" in run.cited.get().text


def test_new_rows_of_a_table_keep_its_header(client, owner, model, monkeypatch):
    rows = "".join(f"| Lamp {number} | {number}0 euros |\n" for number in range(120))
    table = document(owner, "a.md", f"| Item | Price |\n|---|---|\n{rows}")
    file = document(owner, "b.pdf", long_pages(3, per_page=1))
    best = [hit(file, f"P{number}start") for number in range(3)]
    will_find(monkeypatch, [*best, hit(table, "Lamp 0 ")], [hit(table, "Lamp 119 ")])
    model.will(SEARCH, SEARCH, say("Yes"))
    Chat.own(client, publish(owner, knowledge=[table.pk, file.pk])).ask()
    assert "| Item | Price |\n(Already given above, in [4].)\n| Lamp" in tool_results(model)[-1]
    assert {times_sent(model, f"Lamp {number} ") for number in range(120)} == {1}


def test_another_branch_does_not_count(client, chat, model):
    model.will(SEARCH, say("Yes"), SEARCH, say("Yes"))
    run = chat.ask()
    client.post(f"/runs/{run.pk}/retry")
    work()
    assert len(model.asked) == 4
    assert times_sent(model) == 1


@pytest.mark.parametrize("filler_words", [0, 1200])
def test_what_fitting_has_cut_or_summed_up_is_sent_again(
    chat, model, file, monkeypatch, filler_words
):
    Model.objects.update(context_size=5000)
    will_find(monkeypatch, *([hit(file, f"P{number}start")] for number in (1, 4, 7, 10, 13, 1)))

    def answer(request):
        messages = request.json["messages"]
        if messages[0]["content"].startswith("Summarise") or messages[-1]["role"] == "tool":
            return say("Yes")
        return SEARCH

    model.will(*[answer] * 40)
    for _ in range(6):
        assert chat.ask("word " * filler_words or "Lamps?").status == "done"
    assert "P1end" in tool_results(model)[-1]
    assert ("A summary of" in str(model.asked[-1])) == bool(filler_words)


def test_a_flows_task_has_each_passage_once_and_each_task_has_it(client, owner, model, file):
    gpt = publish(owner, knowledge=[file.pk], architecture={"kind": "machine"})
    model.will(say_json(choice="search_again"), say("lamp"), say_json(choice="answer"), say("Yes"))
    Chat.own(client, gpt).ask("Lamps?")
    assert [json.dumps(asked).count("P1end") for asked in model.asked] == [1, 0, 1, 1]
    assert "Already given above" in prompt_messages(model)[-1]


def test_a_called_gpt_is_sent_what_its_caller_has(client, owner, model, file):
    helper = publish(owner, knowledge=[file.pk])
    function = {"kind": "gpt", "name": "helper", "gpt": helper.pk}
    gpt = publish(owner, knowledge=[file.pk], functions=[function])
    model.will(SEARCH, call("helper", message="Lamps?"), SEARCH, say("Yes"), say("Yes"))
    assert Chat.own(client, gpt).ask().status == "done"
    assert json.dumps(model.asked[3]).count("P1end") == 1
    assert "Already given" not in json.dumps(model.asked[3])


def test_a_source_that_was_found_and_cut_many_times_takes_few_attempts(
    chat, model, file, monkeypatch
):
    model.will(*[SEARCH, say("Yes")] * 17)
    for _ in range(16):
        chat.ask()
    fit = fitting.fit
    attempts = []

    def fit_with_earlier_results_cut(opening, exchanges, *limits):
        attempts.append(len(exchanges[-1].messages))
        cut = [Exchange(each.id, fitting.cut_results(each, 30)) for each in exchanges[:-1]]
        return fit(opening, [*cut, exchanges[-1]], *limits)

    monkeypatch.setattr(fitting, "fit", fit_with_earlier_results_cut)
    chat.ask()
    assert "P1end" in tool_results(model)[-1]
    assert attempts.count(3) < 9
