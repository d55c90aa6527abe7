"""A default flow counts with a query, and any other is warned against counting what it found."""

import pytest

from runs.architectures.counting import NOT_COUNTED
from runs.tools.builtin.file_search import FEW_ROWS
from tests.support.factories import Chat, document, function, prompt_messages, publish, tool_results
from tests.support.servers import Reply, call, say, say_json
from tests.support.tables import chat_with, spreadsheet

pytestmark = pytest.mark.processes

QUESTION = "How many orders are from the North?"
SQL = "SELECT count(*) FROM orders WHERE region = 'North'"
SINGLE = {"kind": "single"}
# By architecture, what the model says before the query and after it.
AROUND = {
    "single": ([], []),
    "chain": ([say("orders North")], []),
    "router": ([say_json(choice="search_knowledge")], []),
    "machine": ([], [say_json(choice="answer")]),
}


@pytest.fixture
def orders(owner):
    rows = (f"{number},{'South' if number % 3 else 'North'}\n" for number in range(3000))
    return spreadsheet(owner, "orders.csv", "order,region\n" + "".join(rows))


@pytest.mark.parametrize("kind", AROUND)
def test_a_default_flow_answers_a_count_from_the_whole_table(client, owner, model, orders, kind):
    before, after = AROUND[kind]
    model.will(*before, say_json(sql=SQL), *after, say("1,000"))
    run = chat_with(client, owner, orders, architecture={"kind": kind}).ask(QUESTION)
    assert "\"region\" text, one of 'South', 'North'" in str(
        model.asked[len(before)]["messages"][-1]["content"]
    )
    assert "| 1000 |" in prompt_messages(model)[-1]
    assert "| South |" not in prompt_messages(model)[-1]
    assert "| 1000 |" in run.cited.last().text


def test_a_query_that_fails_is_corrected_once_and_then_no_figure_is_given(
    client, owner, model, orders
):
    wrong = say_json(sql="SELECT count(area) FROM orders")
    model.will(wrong, wrong, say("I cannot count them."))
    chat_with(client, owner, orders, architecture=SINGLE).ask(QUESTION)
    assert "no such column: area" in model.asked[1]["messages"][-1]["content"]
    assert NOT_COUNTED in prompt_messages(model)[-1]


def test_a_query_that_finds_no_row_leaves_the_passages_to_answer_from(client, owner, model, orders):
    model.will(say_json(sql="SELECT * FROM orders WHERE region = 'Nord'"), say("None"))
    chat_with(client, owner, orders, architecture=SINGLE).ask(QUESTION)
    assert "| South |" in prompt_messages(model)[-1]


@pytest.mark.parametrize("question", ["Where is order 2101 from?", "How many days of leave?"])
def test_any_other_question_stays_a_single_call(client, owner, model, orders, question):
    policy = document(owner, "leave.txt", "Staff get 25 days of leave.")
    model.will(say("Here"))
    chat_with(client, owner, orders, policy, architecture=SINGLE).ask(question)
    assert len(model.asked) == 1


def test_a_flow_of_code_alone_calls_no_model(client, owner, model, orders):
    chat_with(client, owner, orders, architecture={"kind": "code"}).ask(QUESTION)
    assert not model.asked


def test_a_visitor_who_may_not_query_is_answered_with_a_warning_against_counting(
    owner, model, orders
):
    gpt = publish(owner, knowledge=[orders.pk], architecture=SINGLE)
    model.will(say("I cannot count them."))
    Chat.visit(gpt.links.create()).ask(QUESTION)
    assert FEW_ROWS in prompt_messages(model)[-1]


def test_an_agent_is_warned_unless_the_search_gave_the_whole_file(client, owner, model, orders):
    small = spreadsheet(owner, "small.csv", "order,region\n1,North\n2,South\n")
    warned = []
    for knowledge in (orders, small):
        model.will(call("search_knowledge", query="North"), say("Done"))
        chat_with(client, owner, knowledge).ask(QUESTION)
        warned.append(FEW_ROWS in tool_results(model)[0])
    assert warned == [True, False]


def test_a_builders_own_action_of_the_same_name_is_still_called(client, owner, model, orders, api):
    api.routes["/own"] = Reply(b"From the action")
    steps = [
        {"name": "own", "kind": "call", "tool": "query_table"},
        {"name": "reply", "kind": "reply", "text": "{{own}}"},
    ]
    own = function(api, "query_table", path="/own")
    architecture = {"kind": "chain", "steps": steps}
    chat = chat_with(client, owner, orders, functions=[own], architecture=architecture)
    assert "From the action" in chat.ask(QUESTION).answer.text
