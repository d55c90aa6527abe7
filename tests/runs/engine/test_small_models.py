import json

import pytest

from builder.gpts.models import GPT
from builder.providers.models import Model
from tests.support.factories import Chat, document, function, publish
from tests.support.function_form import FunctionDialog
from tests.support.servers import Reply, say

FILLER = "The office keeps its records with care and explains them when it is asked to. " * 9
LOOP = "You can ask me about the handbook. "


@pytest.fixture
def gpt(owner):
    texts = [f"{FILLER}A lamp of kind {n} is returned within 4{n} days. {FILLER}" for n in range(6)]
    files = [document(owner, f"{n}.txt", text).pk for n, text in enumerate(texts)]
    return publish(owner, knowledge=files, architecture={"kind": "single"})


@pytest.mark.parametrize(
    ("name", "is_small"),
    [
        *[(name, True) for name in ("qwen3:1.7b", "Llama-3.2-3B-Instruct", "gemma-3-270m")],
        *[(name, True) for name in ("gemma3n:e4b", "qwen2.5-0.5b")],
        *[(name, False) for name in ("gpt-4o", "qwen3:14b", "Qwen3-30B-A3B", "mixtral-8x3b")],
        *[(name, False) for name in ("Qwen2.5-7B-Instruct-1M", "llama3.1:405b", "exaone:7.3b")],
    ],
)
def test_a_models_name_tells_whether_it_is_small(name, is_small):
    assert Model(name=name).is_small == is_small


def test_a_small_model_reads_three_short_passages_and_a_large_one_five(client, gpt, model):
    model.will(say("Within 43 days [1]"), say("Within 43 days [1]"))
    large_run = Chat.own(client, gpt).ask("When is a lamp of kind 3 returned?")
    Model.objects.update(name="tiny-1b")
    small_run = Chat.own(client, gpt).ask("When is a lamp of kind 3 returned?")
    large, small = [request["messages"][-1]["content"] for request in model.asked]
    assert (large.count(".txt"), small.count(".txt")) == (5, 3)
    assert len(small) < len(large) / 3
    assert "within 43 days" in small
    assert small_run.cited.get().passage == large_run.cited.get().passage


def test_each_prompt_starts_as_the_last_one_did(client, gpt, model):
    model.will(say("One"), say("Two"), say("Three"))
    chat = Chat.own(client, gpt)
    for question in ("Kind 1?", "Kind 2?", "Kind 3?"):
        chat.ask(question)
    first, second, third = [request["messages"][:-1] for request in model.asked]
    assert first == second[:1]
    assert second == third[:3]


@pytest.mark.parametrize(("name", "repeats"), [("tiny-1b", 12), ("large", 400)])
def test_an_answer_that_repeats_itself_is_stopped_and_kept_once(
    client, owner, model, name, repeats
):
    Model.objects.update(name=name)
    model.will(say("Hello. ", *[LOOP] * repeats, "The end."))
    run = Chat.own(client, publish(owner)).ask()
    assert run.answer.text.rstrip(". ") == f"Hello. {LOOP}".rstrip(". ")
    assert "repeat itself" in run.error


def test_a_large_model_may_repeat_a_word_or_a_few_lines(client, owner, model):
    pieces = [*[LOOP] * 50, *["hello "] * 3000]
    model.will(say(*pieces))
    assert Chat.own(client, publish(owner)).ask().answer.text == "".join(pieces)


def test_a_model_with_no_tool_calling_answers_from_the_files(client, owner, model, api):
    refusal = Reply({"error": {"message": "gemma3:12b does not support tools"}}, 400)
    files = [document(owner, "policy.txt", "Lamps go back within 45 days.").pk]
    model.will(refusal, say("45 days [1]"), refusal)
    run = Chat.own(client, publish(owner, knowledge=files)).ask("When do lamps go back?")
    assert (run.status, run.cited.get().name) == ("done", "policy.txt")
    # It must not answer as if it had called a function.
    run = Chat.own(client, publish(owner, knowledge=files, functions=[function(api)])).ask()
    assert "choose another model" in run.error
    assert "does not support tools" in run.error


@pytest.mark.parametrize("first", ["action", "capability"])
def test_a_new_gpt_is_a_single_call_until_it_has_something_to_call(client, owner, model, first):
    Model.objects.update(name="tiny-1b")
    client.post("/gpts/new")
    gpt = GPT.objects.get()
    assert gpt.spec.architecture.kind == "single"
    if first == "action":
        dialog = FunctionDialog(client, gpt, "client")
        assert "now Agent" in dialog.save({"function-name": "location"})
    else:
        client.post(f"/gpts/{gpt.pk}/save", {"tools": "plan"})
    assert GPT.objects.get().spec.architecture.kind == "agent"
    if first == "action":
        client.post(f"/gpts/{gpt.pk}/functions/{GPT.objects.get().spec.functions[0].id}/remove")
    else:
        client.post(f"/gpts/{gpt.pk}/save", {"base": json.dumps({"name": ""})})
    assert GPT.objects.get().spec.architecture.kind == "single"


@pytest.mark.parametrize(
    ("message", "searches"),
    [("Hello!", 0), ("Thanks, that's all for today.", 0), ("你好！", 0), ("Hi, which lamp?", 1)],
)
def test_a_small_model_gets_no_passages_for_a_greeting(client, gpt, model, message, searches):
    Model.objects.update(name="tiny-1b")
    model.will(say("Hi"))
    run = Chat.own(client, gpt).ask(message)
    assert run.answer.text == "Hi"
    assert run.steps.filter(kind="tool").count() == searches
    assert (model.asked[0]["messages"][-1]["content"] == message) == (not searches)
