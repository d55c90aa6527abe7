"""Pages take as many queries when there is much to show as when there is little."""

from copy import copy

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from builder.accounts.models import User
from builder.lib.ids import new_id
from runs.engine.models import Conversation, Message, Run, Source, Step
from tests.support.factories import Chat, document, publish
from tests.support.servers import call, say


def queries(client, *paths):
    counts = []
    for path in paths:
        with CaptureQueriesContext(connection) as made:
            assert client.get(path).status_code == 200
        counts.append(len(made))
    return counts


def like(row, **changes):
    vars(new := copy(row)).update({"id": new_id("x_"), **changes})
    return new


@pytest.fixture
def gpt(owner, model):
    model.will(*[call("search_knowledge", query="lamp"), say("45 days [1]")] * 2)
    return publish(owner, knowledge=[document(owner, "a.txt", "A lamp: 45 days").pk])


@pytest.mark.heavy
def test_pages_take_no_more_queries_with_10000_conversations(client, gpt):
    own, visited = Chat.own(client, gpt), Chat.visit(gpt.links.create())
    rows = [chat.ask().conversation for chat in (own, visited)]
    paths = ["/", f"/g/{gpt.pk}", f"/c/{own.conversation}", f"/gpts/{gpt.pk}/insights"]
    paths += ["/conversations?find=hello", "/explore"]
    few_for_owner = queries(client, *paths)
    few_for_visitor = queries(visited.client, visited.path)
    Conversation.objects.bulk_create(like(row, leaf_id=None) for row in rows * 10_000)
    assert queries(client, *paths) == few_for_owner
    assert queries(visited.client, visited.path) == few_for_visitor


@pytest.mark.parametrize("who", ["owner", "user"])
@pytest.mark.heavy
def test_a_conversation_takes_no_more_queries_with_1000_messages(client, gpt, who):
    gpt.shares.create(user=User.objects.create_user("user"))
    client.force_login(User.objects.get(username=who))
    run = (chat := Chat.own(client, gpt)).ask()
    paths = [f"/c/{chat.conversation}", f"/c/{chat.conversation}/markdown"]
    few, rows, leaf = queries(client, *paths), [], run.answer_id
    steps, source, question = list(run.steps.all()), Source.objects.get(), run.answer.parent
    for _ in range(499):
        rows.append(asked := like(question, parent_id=leaf))
        rows.append(answer := like(run.answer, parent_id=asked.pk))
        rows.append(again := like(run, answer_id=(leaf := answer.pk)))
        rows += [like(step, run_id=again.pk) for step in steps]
        rows.append(like(source, id=None, step_id=rows[-2].pk))
    for table in (Message, Run, Step, Source):
        table.objects.bulk_create(row for row in rows if isinstance(row, table))
    Conversation.objects.update(leaf=leaf)
    assert queries(client, *paths) == few
    assert client.get(paths[1]).text.count("45 days [1]") == 500
