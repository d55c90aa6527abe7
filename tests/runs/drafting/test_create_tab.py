import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from builder.gpts.models import GPT
from builder.knowledge.tasks import read_files
from builder.providers.models import Model
from runs.drafting.request import distinct, prose
from runs.drafting.small_model import asked_for
from runs.engine.models import Conversation, Run
from tests.support.factories import Chat, publish, work
from tests.support.servers import Reply, say, say_json

SENTENCE = "Answer questions about our shop, in a friendly tone"
POLICY = """# Lamp shop

## Returns

Customers may return any lamp within 45 days of its delivery to them.

## Shipping

Shipping is free for every order that is worth more than 60 euros.
"""


@pytest.fixture
def small(model):
    Model.objects.update(name="qwen3:1.7b")
    return model


def describe(client, sentence=SENTENCE, **files):
    """Presses Build it, and has the files read. The model has not been asked yet."""
    uploads = [SimpleUploadedFile(name, text.encode()) for name, text in files.items()]
    client.post("/describe", {"text": sentence, "files": uploads})
    read_files()
    chat = Chat(client, f"/g/{GPT.objects.get().pk}/create")
    chat.conversation = Conversation.objects.get().pk
    chat.run_id = Run.objects.get().pk
    return chat


def draft():
    return GPT.objects.get().spec


def prompt(model):
    return model.asked[-1]["messages"][-1]["content"]


def test_the_sentence_and_the_files_are_a_draft_before_any_model_is_asked(client, owner, model):
    describe(client, **{"policy.md": POLICY})
    assert (draft().name, draft().instructions) == ("Answer questions about our shop", SENTENCE)
    assert len(draft().knowledge) == 1
    assert not model.asked


def test_the_first_draft_is_one_call_with_a_bounded_schema_and_no_tools(client, owner, model):
    checks = [{"ask": "退货？", "judge": "提到期限"}]
    model.will(say_json(name="店", tools=["plan"], checks=checks, reply="好了"))
    chat = describe(client, "做一个客服", **{"policy.md": POLICY})
    work()
    [request] = model.asked
    assert "tools" not in request
    schema = json.dumps(request["response_format"]["json_schema"]["schema"])
    assert not re.search(r'"type": "string"\}', schema)
    assert schema.count('"array"') == schema.count("maxItems")
    for part in ("policy.md", "Returns; Shipping", "within 45 days", "more than 60 euros"):
        assert part in prompt(model)
    assert (draft().name, draft().instructions, draft().tools) == ("店", "做一个客服", ["plan"])
    assert [check.ask for check in draft().checks] == ["退货？"]
    assert chat.run.answer.text == "好了"
    assert not GPT.objects.get().published


def test_a_reply_that_ignores_the_schema_is_cut_to_size(client, owner, model):
    reply = {
        "name": "A very long name " * 9,
        "instructions": "Be kind to every customer. Answer from the policy. " * 40,
        "starters": ["How do I return it?", "how do I return it", 7, *"ABCDEFG"],
        "tools": ["web_search", "teleport"],
        "checks": ["no check"],
    }
    model.will(say(f"Here it is:\n```json\n{json.dumps(reply)}\n```"))
    describe(client)
    work()
    assert len(draft().name) <= 50
    assert draft().instructions == "Be kind to every customer. Answer from the policy."
    assert draft().starters == ["How do I return it?", "A", "B", "C"]
    assert not draft().tools


@pytest.mark.parametrize(
    "replies", [[say("Sure!"), say("Sure!")], [Reply({"error": {"message": "No"}}, 401)]]
)
def test_a_model_that_fails_leaves_the_sentence_and_can_be_asked_again(
    client, owner, model, replies
):
    model.will(*replies, say_json(name="Desk", instructions="Be friendly."))
    chat = describe(client)
    work()
    assert draft().instructions == SENTENCE
    chat.ask("Try again")
    assert SENTENCE in prompt(model)
    assert (draft().name, draft().instructions) == ("Desk", "Be friendly.")


def test_pasted_instructions_are_not_shortened(client, owner, model):
    pasted = " ".join(f"Follow rule {number}." for number in range(200))
    model.will(say_json(name="Rules", instructions="Follow the rules."))
    describe(client, pasted)
    work()
    assert (draft().name, draft().instructions) == ("Rules", pasted)


@pytest.mark.parametrize("is_first", [True, False])
def test_what_a_person_types_while_the_model_writes_is_kept(client, owner, model, is_first):
    def reply_after_typing(request):
        with GPT.objects.get().editing() as spec:
            spec.name = "Mine"
        return say_json(name="Theirs", description="About lamps.", reply="Done.")

    chat = describe(client)
    if is_first:
        model.will(reply_after_typing)
        work()
    else:
        model.will(say_json(name="First"), reply_after_typing)
        work()
        chat.ask("Rename it")
    assert (draft().name, draft().description) == ("Mine", "About lamps.")
    assert chat.run.answer.text.endswith("so I left them: Name.")


def test_each_change_can_be_undone_with_the_latest_first(client, owner, model):
    model.will(say_json(name="店", tools=["plan"]), say_json(name="Shop"))
    chat = describe(client)
    seed = draft()
    work()
    chat.ask("Rename it")
    assert '"name": "店"' in prompt(model)
    assert (draft().name, draft().tools) == ("Shop", ["plan"])
    first, second = re.findall(r"/steps/\w+/undo", client.get(chat.path).text)
    assert [client.post(undo).status_code for undo in (first, second, first)] == [409, 200, 200]
    assert draft() == seed


def test_instructions_that_the_model_saw_part_of_are_only_added_to(client, owner, model):
    long = "Rule. " * 20_000 + "End."
    gpt = publish(owner, instructions=long)
    model.will(say_json(instructions="Be kind.", add_instructions="Be kinder."))
    Chat(client, f"/g/{gpt.pk}/create").ask("Make it kinder")
    assert draft().instructions == f"{long}\nBe kinder."


def test_a_file_that_could_not_be_read_is_named(client, owner, model):
    model.will(say_json(name="Desk"))
    chat = describe(client, **{"broken.pdf": "%PDF-1.4 nothing"})
    work()
    assert "broken.pdf" in chat.run.answer.text


def test_a_small_model_writes_only_starters_that_the_files_answer(client, owner, small):
    small.will(
        say_json(
            name="Lamp Desk",
            question_1="Can customers return a lamp?",
            question_2="What is the weather forecast tomorrow?",
            question_3="When is shipping free for an order that",
            question_4="When is shipping free?",
            tools=["code_interpreter"],
        )
    )
    describe(client, **{"policy.md": POLICY})
    assert draft().architecture.kind == "single"
    work()
    assert draft().starters == ["Can customers return a lamp?", "When is shipping free?"]
    assert [check.cites for check in draft().checks] == [["policy.md"]] * 2
    assert SENTENCE in draft().instructions
    assert not draft().tools
    assert len(prompt(small)) < 800


def test_a_small_models_english_does_not_replace_a_persons_chinese(client, owner, small):
    small.will(say_json(name="AI Assistant", description="It helps.", question_1="What is it?"))
    chat = describe(client, "回答顾客的问题，语气要礼貌")
    work()
    assert (draft().name, draft().description, draft().starters) == ("回答顾客的问题", "", [])
    assert "did not write in your language" in chat.run.answer.text


@pytest.mark.parametrize(
    ("message", "reply", "changes"),
    [
        ("Call it Lumi", ("name", "Lumi"), {"name": "Lumi"}),
        ("Give it a better name", ("name", "Lumi"), {}),
        (
            "Email Tom, not Maria.",
            ("name", "Tom"),
            {"instructions": "Help.\nEmail Tom, not Maria."},
        ),
        ("Take out the starter on leave", ("starter", "leave"), {}),
        ("Be formal.", ("behaviour", "x"), {"instructions": "Help.\nBe formal."}),
        ("How long are returns?", ("behaviour", "x"), {}),
        ("Add the starter Is it free?", ("starter", "Is it free?"), {"starters": ["Is it free?"]}),
    ],
)
def test_a_small_model_changes_one_field_to_the_persons_own_words(
    client, owner, small, message, reply, changes
):
    before = publish(owner, instructions="Help.").spec
    small.will(say_json(setting=reply[0], value=reply[1]))
    Chat(client, f"/g/{GPT.objects.get().pk}/create").ask(message)
    assert draft() == before.model_copy(update=changes)


@pytest.mark.parametrize(
    ("sentence", "tools"),
    [
        ("Answer staff questions from the handbook", []),
        ("Explain how to calculate overtime", []),
        ("Sell computers, and remember to be polite", []),
        ("Answer from the rules. Don't search the web.", []),
        ("回答关于计算机课程的问题，不要联网", []),
        ("Analyse our sales data and draw charts", ["code_interpreter"]),
        ("No jokes, but search the web for prices", ["web_search"]),
        ("A tutor that remembers each pupil's level", ["memory"]),
        ("根据描述生成一张图片", ["image"]),
    ],
)
def test_a_sentence_asks_for_a_tool_only_in_so_many_words(sentence, tools):
    assert asked_for(sentence) == tools


def test_prose_keeps_its_lists_and_figures_and_loses_its_repeats():
    text = "Rules:\n1. Quote prices such as 4.50 exactly.\n2. Be brief.\n\n请礼貌。不要猜测。"
    assert prose(text, 500) == text
    assert prose(f"{text}\n3. Quote prices such as 4.50 exactly.", 500) == text
    assert prose("One whole sentence. And half of ano", 35) == "One whole sentence."
    assert distinct(["?", "退货期限是多久？", "退货期限是多久", "?"]) == ["退货期限是多久？"]


def test_a_reply_with_no_description_is_not_blamed_on_its_language(client, owner, small):
    small.will(say_json(name="Desk"))
    chat = describe(client)
    work()
    assert draft().name == "Desk"
    assert "language" not in chat.run.answer.text


def test_a_starter_past_the_limit_pushes_none_out(client, owner, small):
    starters = [f"Question {number}?" for number in range(20)]
    gpt = publish(owner, instructions="Help.", starters=starters)
    small.will(say_json(setting="starter", value="Is it free?"))
    Chat(client, f"/g/{gpt.pk}/create").ask("Add the starter Is it free?")
    assert draft().starters == starters
