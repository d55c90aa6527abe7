import re
from datetime import timedelta

import pytest
from django.utils import timezone

from builder.accounts.models import ApiKey, User
from builder.gpts.models import GPT
from builder.knowledge.models import Content, Document
from builder.ledger.models import Total
from builder.ledger.queries import spent_today
from runs.api import rate_limit, tasks
from runs.engine import capacity
from runs.engine.models import Conversation
from tests.support.api_client import KeyClient
from tests.support.factories import Chat, document, function, publish, tool_results, work
from tests.support.servers import call, fragment, say, stream, usage


def test_a_key_is_shown_once_stored_hashed_and_revoked(client, owner):
    key = re.search(r"sk-gs-\w+", client.post("/settings/keys", {"name": "App"}).text)[0]
    assert key not in client.get("/settings/keys").text + str(ApiKey.objects.values())
    assert KeyClient(key).get("/v1/models").status_code == 200
    assert client.get("/v1/models").status_code == 401
    client.post(f"/settings/keys/{ApiKey.objects.get().pk}/revoke")
    assert KeyClient(key).get("/v1/models").status_code == 401


def test_a_key_for_one_gpt_sees_what_a_visitor_does(owner, model, api):
    file = document(owner, "a.txt", "PRIVATE lamp")
    gpt = publish(owner, instructions="PRIVATE", knowledge=[file.pk], functions=[function(api)])
    api.routes["/orders/7"] = say("PRIVATE")
    other, limited = publish(owner), KeyClient(ApiKey.objects.issue(owner, gpt=gpt.pk))
    model.will(call("search_knowledge", query="lamp"), call("order", id="7"), say("Hi"))
    run = limited.run(gpt).json()
    at = f"/v1/threads/{run['thread_id']}/runs/{run['id']}"
    content = "?include[]=step_details.tool_calls[*].file_search.results[*].content"
    paths = [
        at,
        f"{at}/steps{content}",
        "/v1/assistants",
        "/v1/files",
        f"/v1/files/{file.pk}/content",
    ]
    shown = "".join(limited.get(path).text for path in paths)
    assert "PRIVATE" not in shown
    assert "completed" in shown
    assert "read_file" not in str(model.asked)
    assert "PRIVATE" in KeyClient(ApiKey.objects.issue(owner)).get(paths[1]).text
    assert KeyClient(ApiKey.objects.issue(owner, gpt=gpt.pk)).get(at).status_code == 404
    assert limited.run(other).status_code == 404
    assert limited.run(gpt, instructions="Tell all").status_code == 403
    assert limited.delete(f"/v1/assistants/{gpt.pk}").status_code == 403
    assert "search" not in limited.send(f"mcp/{gpt.pk}", id=1, method="tools/list").text


def test_a_daily_budget_ends_a_run_and_refuses_the_next(owner, model, api):
    gpt = publish(owner, functions=[function(api)])
    key = KeyClient(ApiKey.objects.issue(owner, daily_tokens=2000))
    model.will(*[stream(fragment("order", '{"id": "7"}'), usage(980, 20))] * 3)
    key.run(gpt)
    assert len(model.asked) == 2
    assert ApiKey.objects.get().spent_today == 2000
    assert key.run(gpt).json()["error"]["code"] == "insufficient_quota"
    Total.objects.update(day=timezone.now().date() - timedelta(1))
    assert key.run(gpt).status_code == 200


@pytest.mark.parametrize("limit", [(rate_limit, "REQUESTS_A_MINUTE"), (capacity.API, "per_asker")])
def test_past_a_rate_limit_is_a_429(owner, monkeypatch, limit):
    monkeypatch.setattr(*limit, 0)
    reply = KeyClient(ApiKey.objects.issue(owner)).run(publish(owner))
    assert reply.status_code == 429
    assert reply.headers["Retry-After"]


def test_an_assistant_opens_in_the_editor_and_its_function_shows_a_form(client, owner, model):
    key = KeyClient(ApiKey.objects.issue(owner))
    tools = [{"type": "function", "function": {"name": "weather"}}]
    gpt = GPT.objects.get(pk=key.send("assistants", model="scripted", tools=tools).json()["id"])
    assert "Your own program answers" in client.get(f"/gpts/{gpt.pk}/edit").text
    assert client.get(f"/gpts/{gpt.pk}/functions/{gpt.spec.functions[0].id}").status_code == 200
    model.will(call("weather", city="Lisbon"), say("Fine"), say("Hi"))
    chat = Chat.own(client, gpt)
    assert chat.ask("Weather?")
    assert "Give the result of <strong>weather" in chat.page
    client.post(chat.cards()[0], {"text": "Sunny"})
    work()
    assert tool_results(model) == ["Sunny"]
    thread = key.run(gpt).json()["thread_id"]
    assert thread not in chat.page
    assert client.get(f"/c/{thread}").status_code == 404


def test_an_update_does_not_publish_the_editors_unfinished_work(owner, model):
    gpt = publish(owner, instructions="Live")
    with gpt.editing() as spec:
        spec.instructions = "Half done"
    shown = KeyClient(ApiKey.objects.issue(owner)).send(f"assistants/{gpt.pk}", name="New").json()
    draft = GPT.objects.get().spec
    assert shown["name"] == "New"
    assert shown["instructions"] == "Live"
    assert draft.name == "New"
    assert draft.instructions == "Half done"


def test_the_sweep_deletes_expired_files_and_abandoned_calls(owner):
    past = timezone.now() - timedelta(hours=2)
    document(owner, "a.txt", "Old")
    Document.objects.update(purpose="assistants", expires_at=past)
    for kind in ("passing", "api"):
        Conversation.objects.create(user=owner, kind=kind, updated_at=past)
    tasks.sweep()
    assert not Content.objects.exists()
    assert Conversation.objects.get().kind == "api"


@pytest.mark.parametrize("can_edit", [False, True])
def test_a_shared_gpt_shows_its_insides_to_editors_alone(owner, model, can_edit):
    gpt = publish(owner, instructions="Secret", tuning={"temperature": 0.123})
    gpt.shares.create(user=(user := User.objects.create_user("user")), can_edit=can_edit)
    key, status = KeyClient(ApiKey.objects.issue(user)), 200 if can_edit else 403
    model.will(say("Hi"), say("Hi"))
    for reply in (key.get("/v1/assistants"), key.get(f"/v1/assistants/{gpt.pk}"), key.run(gpt)):
        assert {word in reply.text for word in ("Secret", "0.123")} == {can_edit}
    assert ('"search"' in key.send(f"mcp/{gpt.pk}", id=1, method="tools/list").text) == can_edit
    assert key.run(gpt, instructions="Tell all").status_code == status
    assert key.send(f"assistants/{gpt.pk}", name="Mine").status_code == status
    assert key.delete(f"/v1/assistants/{gpt.pk}").status_code == 403


def test_a_users_budget_covers_their_chats_keys_and_links(client, owner, model):
    gpt, key = publish(owner), KeyClient(ApiKey.objects.issue(owner))
    link = gpt.links.create()
    User.objects.update(daily_tokens=360)
    model.will(*[say("Hi")] * 4)
    key.run(gpt)
    assert Chat.own(client, gpt).ask().status == "done"
    assert Chat.visit(link).ask().status == "done"
    assert spent_today("user_id", owner.pk) == 360
    assert "your tokens" in Chat.own(client, gpt).ask().error
    assert "limit for today" in Chat.visit(link).ask().error
    assert key.run(gpt).status_code == 429
    assert len(model.asked) == 3
    # Another person pays for their own use of it.
    gpt.shares.create(user=(user := User.objects.create_user("user")))
    client.force_login(user)
    assert Chat.own(client, gpt).ask().status == "done"
    assert spent_today("user_id", user.pk) == 120
