import json

from builder.providers.models import Connection
from tests.support.factories import Chat, publish
from tests.support.servers import Reply


def ndjson(*lines):
    return Reply(tuple(json.dumps(line).encode() + b"\n" for line in lines))


def test_a_chat_goes_through_the_new_api(client, admin, model_server, transactional_db):
    model_server.routes["/api/chat"] = model_server.next_reply
    model_server.routes["/api/tags"] = Reply({"models": [{"name": "llama3"}]})
    form = {"base_url": f"{model_server.url}/api/chat", "api": "ollama", "model": "llama3"}
    assert "llama3" in client.post("/settings/connections/new", form | {"action": "list"}).text
    client.post("/settings/connections/new", form | {"action": "force"})
    assert Connection.objects.get().api == "ollama"
    model_server.will(
        ndjson({"message": {"content": "Lost"}, "done": False}, {"error": "overloaded"}),
        ndjson(
            {"message": {"content": "Hello "}, "done": False},
            {"message": {"content": "there."}, "done": False},
            {"done": True, "done_reason": "stop", "prompt_eval_count": 9, "eval_count": 4},
        ),
    )
    run = Chat.own(client, publish(admin)).ask("Hi")
    assert run.answer.text == "Hello there."
    assert model_server.requests[-1].json["messages"][-1] == {"role": "user", "content": "Hi"}
