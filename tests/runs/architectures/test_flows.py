import json
import re

import pytest

from builder.gpts.cleanup import delete_for_good
from builder.knowledge.models import Document
from runs.engine.models import Piece
from tests.support.factories import Chat, document, function, publish, statuses, tool_results, work
from tests.support.servers import Reply, call, delta, say, stream

QUESTION = "How long do I have to return a lamp?"
POLICY = "You can return a lamp within 45 days."


@pytest.fixture
def chat_on(client, owner, model, api):
    def start(kind, *steps, **fields):
        fields = {
            "knowledge": [document(owner, "policy.txt", POLICY).pk],
            "functions": [function(api, description="Where an order is")],
            "architecture": {"kind": kind, "steps": list(steps)},
        } | fields
        return Chat.own(client, publish(owner, **fields))

    return start


def path(run):
    """Each step, with ! where the model chose it."""
    assert run.status == "done", run.error
    return [f"{s.label}:{s.kind}{'!' * s.by_model}" for s in run.steps.all()]


def choice(name):
    return say(json.dumps({"choice": name}))


def step(name, kind, text="", **fields):
    return {"name": name, "kind": kind, "text": text, **fields}


def test_code_replies_with_passages_and_never_asks_the_model(chat_on, model):
    run = chat_on("code").ask(QUESTION)
    assert path(run) == ["passages:tool", "none_found:rule"]
    assert POLICY in run.answer.text
    assert run.cited.get().name == "policy.txt"
    assert "found nothing" in chat_on("code", knowledge=[]).ask(QUESTION).answer.text
    assert not model.asked


def test_single_pushes_passages_into_one_call(chat_on, model):
    model.will(say("45 days [1]."))
    run = chat_on("single").ask(QUESTION)
    assert path(run) == ["passages:tool", "reply:model"]
    assert run.cited.exists()
    [asked] = model.asked
    assert POLICY in asked["messages"][-1]["content"]
    assert "tools" not in asked


def test_chain_searches_for_the_rewritten_query(chat_on, model):
    model.will(say("lamp return days"), say("45 days [1]."))
    run = chat_on("chain").ask(QUESTION)
    assert path(run) == ["query:model", "passages:tool", "reply:model"]
    assert run.steps.get(kind="tool").arguments == {"query": "lamp return days"}
    assert run.answer.text == "45 days [1]."


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ([choice("answer")], ["answer:model!"]),
        ([choice("search_knowledge")], ["search_knowledge:tool!", "reply:model"]),
        ([choice("order"), say('{"id": "7"}')], ["order:model!", "order:tool!", "reply:model"]),
        ([say("Hm"), choice("answer")], ["route:model", "answer:model!"]),
        (
            [choice("fly"), choice("swim")],
            ["route:model", "route:rule", "search_knowledge:tool", "reply:model"],
        ),
    ],
)
def test_router_takes_one_branch_and_its_default_after_two_bad_choices(
    chat_on, model, script, expected
):
    model.will(*script, say("Done"))
    assert path(chat_on("router").ask(QUESTION)) == ["route:model", *expected]
    allowed = model.asked[0]["response_format"]["json_schema"]["schema"]["properties"]["choice"]
    assert allowed["enum"] == ["answer", "search_knowledge", "order"]


def test_machine_searches_again_twice_at_most(chat_on, model):
    model.will(*[choice("search_again"), say("lamp")] * 2, say("45 days"))
    again = ["judge:model", "query:model!", "more:tool"]
    taken = path(chat_on("machine", functions=[]).ask(QUESTION))
    assert taken == ["passages:tool", *again, *again, "judge:rule", "reply:model"]


def test_agent_chooses_every_step(chat_on, model):
    model.will(call("order", id="7"), say("Done"))
    assert path(chat_on("agent").ask(QUESTION)) == [":model!", ":tool!", ":model!"]


def test_a_server_with_no_structured_output_still_chooses(chat_on, model):
    refusal = Reply({"error": {"message": "response_format type is unavailable"}}, 400)
    model.will(refusal, say('```json\n{"choice": "answer"}\n```'), say("Hi"))
    assert path(chat_on("router").ask()) == ["route:model", "answer:model!"]


def test_results_are_data_and_rules_can_read_their_fields(chat_on, api):
    api.routes["/orders/7"] = Reply({"total": "1,200", "note": "{{question}} {% now 'Y' %}"})
    chat = chat_on(
        "code",
        step("order", "call", tool="order", arguments={"id": "{{question}}"}),
        step("big", "branch", "{{order.total}}", test="above", against="999", then="noted"),
        step("small", "reply", "Small"),
        step("noted", "reply", "Big: {{order.note}}{{order.missing}}"),
    )
    assert chat.ask("7").answer.text == "Big: {{question}} {% now 'Y' %}"


def test_named_fields_feed_later_steps(chat_on, model, api):
    model.will(say('{"number": "12"}'))
    chat = chat_on(
        "chain",
        step("read", "ask", "{{question}}", fields={"number": "the order's"}),
        step("order", "call", tool="order", arguments={"id": "{{read.number}}"}),
        step("reply", "reply", "Looked up {{read.number}}"),
    )
    assert chat.ask().answer.text == "Looked up 12"
    assert api.requests[0].path == "/orders/12"


def test_a_step_asks_the_user_and_goes_on_with_the_answer(chat_on):
    chat = chat_on("code", step("city", "ask_user", "Which city?"), step("r", "reply", "{{city}}!"))
    assert chat.ask().status == "waiting"
    assert "Which city?" in chat.page
    chat.client.post(chat.cards()[0], {"text": "北京"})
    work()
    assert chat.run.answer.text == "北京!"


def test_a_web_search_that_is_not_set_up_is_named(chat_on):
    chat = chat_on("chain", step("s", "search", "x", source="web"), step("r", "reply", "{{s}}"))
    assert "needs web search" in chat.ask().error


def test_the_owner_sees_what_was_sent_until_its_file_is_deleted(chat_on, model, owner):
    model.will(say("45 days"))
    chat = chat_on("single", instructions="Be <b>brief</b>.")
    run = chat.ask(QUESTION)
    address = re.search(r"/steps/\w+/sent", chat.page)[0]
    shown = chat.client.get(address).text
    assert POLICY in shown
    assert "Be &lt;b&gt;brief" in shown
    assert Chat.visit(run.gpt.links.create()).client.get(address).status_code != 200
    delete_for_good(Document.objects.get().content)
    assert not Piece.objects.exists()
    assert POLICY not in chat.client.get(address).text


def calling(owner, inner):
    return publish(owner, functions=[{"kind": "gpt", "name": "expert", "gpt": inner.pk}])


def test_a_gpt_calls_another_whose_approval_waits_for_the_person(client, owner, model, api):
    inner = publish(owner, instructions="INNER", functions=[function(api, "pay", "POST")])
    model.will(call("expert", message="Pay 7"), call("pay", id="7"), say("Paid"), say("It is paid"))
    chat = Chat.own(client, calling(owner, inner))
    assert chat.ask("A private matter").status == "waiting"
    assert not api.requests
    chat.answer("allow")
    assert chat.run.answer.text == "It is paid"
    assert tool_results(model) == ["Paid"]
    assert len(api.requests) == 1
    assert [s.depth for s in chat.run.steps.all()] == [0, 0, 1, 1, 1, 0]
    assert "INNER" in str(model.asked[1])
    assert "private" not in str(model.asked[1])


def test_gpts_cannot_call_in_a_circle_or_too_deep_or_a_strangers(client, owner, model):
    def reply(request):
        last = request.json["messages"][-1]
        return say(last["content"]) if last["role"] == "tool" else call("expert", message="Go")

    model.routes["/v1/chat/completions"] = reply
    first = gpt = publish(owner)
    for _ in range(5):
        gpt = calling(owner, gpt)
    run = Chat.own(client, gpt).ask()
    assert "three deep" in run.answer.text
    assert max(s.depth for s in run.steps.all()) == 3
    with first.editing() as spec:
        spec.functions = calling(owner, first).spec.functions
    first.publish()
    assert "circle" in Chat.own(client, first).ask().answer.text
    stranger = publish(type(owner).objects.create_user("stranger"))
    assert "no longer" in Chat.own(client, calling(owner, stranger)).ask().answer.text


@pytest.mark.parametrize("finish", ["length", "content_filter"])
def test_part_of_a_called_gpts_answer_is_not_passed_off_as_whole(client, owner, model, finish):
    expert = {"kind": "gpt", "name": "expert", "gpt": publish(owner).pk}
    model.will(call("expert", message="Dose?"), stream(delta(finish, content="Take 25")), say("No"))
    run = Chat.own(client, publish(owner, functions=[expert])).ask()
    assert statuses(run) == ["failed"]
    assert "Take 25" not in tool_results(model)[0]
