import pytest

from builder.gpts.models import GPT
from tests.support.factories import Chat, offered_tools, publish, statuses, tool_results
from tests.support.servers import call, say


def test_the_editor_has_its_switch(client, owner):
    page = client.get(f"/gpts/{GPT.objects.create(owner=owner).pk}/edit").text
    assert 'value="dates"' in page
    assert "Counts the days between two dates." in page


@pytest.fixture
def chat(client, owner):
    return Chat.own(client, publish(owner, tools=["dates"]))


def test_the_model_calls_it_and_the_chat_shows_its_card(chat, model):
    model.will(call("days_between", start="2028-02-01", end="2028-03-01"), say("A leap year"))
    chat.ask()
    assert offered_tools(model) == ["days_between"]
    assert tool_results(model) == ["29 days"]
    assert "Count days" in chat.page


def test_a_wrong_date_goes_back_to_the_model(chat, model):
    model.will(call("days_between", start="soon", end="2028-03-01"), say("When?"))
    assert statuses(chat.ask()) == ["failed"]
    assert "That is no date" in tool_results(model)[0]
