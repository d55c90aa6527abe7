"""What happens to other people when someone is switched off, or deletes or unshares something."""

import re
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test import Client

from builder.accounts.models import ApiKey, Invitation, User
from builder.gpts import cleanup
from builder.gpts.models import GPT
from runs.engine import deletion
from runs.engine.models import Conversation, Message, Run, Step
from tests.support.api_client import KeyClient
from tests.support.factories import Chat, browser_of, document, function, publish, work
from tests.support.product import PASSWORD
from tests.support.servers import call, say

JOIN = {"username": "new", "password1": PASSWORD, "password2": PASSWORD}


@pytest.fixture
def other(transactional_db):
    return User.objects.create_user("other", password=PASSWORD, is_staff=True)


def switch(client, person, name, is_on):
    client.post(f"/settings/people/{person.pk}", {name: "on" if is_on else ""})


def test_a_deactivated_persons_links_stop_until_they_are_back(admin, client, other, model):
    link = publish(other).links.create(origins="https://shop.example")
    chat = Chat.visit(link)
    chat.post()
    switch(client, other, "is_active", False)
    work()
    frame = f"/e/{link.token}/{'0' * 32}{link.path}"
    for path in (link.path, frame, f"/c/{chat.conversation}", f"/runs/{chat.run_id}/stream"):
        assert chat.client.get(path).status_code == 404
    assert chat.post().status_code == 404
    assert not model.asked
    switch(client, other, "is_active", True)
    model.will(say("Hi"))
    assert chat.ask().answer.text == "Hi"


@pytest.mark.parametrize("lost", ["is_active", "is_staff"])
def test_a_former_admins_invitations_and_reset_links_stop(admin, client, other, lost):
    token, reset = Invitation.objects.issue(other, admin=True), admin.password_reset_path()
    assert Client().get(reset).status_code == 302
    switch(client, other, lost, False)
    assert Client().post(f"/join/{token}", JOIN).status_code == 404
    assert Client().get(reset).status_code == 200
    assert User.objects.count() == 2


def test_a_people_page_from_earlier_saves_only_what_was_changed_on_it(admin, client, other):
    switch(client, other, "is_active", False)
    switch(client, other, "is_staff", False)
    shown = client.post(f"/settings/people/{other.pk}", {"daily_tokens": "500"}).json()
    other.refresh_from_db()
    assert other.is_active is False
    assert other.is_staff is False
    assert other.daily_tokens == 500
    assert shown["values"] == {"is_active": False, "is_staff": False, "daily_tokens": "500"}


def test_the_last_active_admin_cannot_leave(admin, client, other):
    switch(client, other, "is_active", False)
    refused = client.post("/settings/account/delete", {"password": PASSWORD})
    assert "only admin" in refused.text
    assert User.objects.get(pk=admin.pk).is_active


def test_with_no_active_admin_a_start_prints_a_way_in(app):
    app.command("apikey", "gone")
    script = "User.objects.update(is_staff=True, is_active=False)"
    assert app.command("shell", "-c", script).returncode == 0
    assert "/join/" in app.serve().setup_link


@pytest.mark.parametrize("how", ["unshared", "GPT deleted", "account deleted"])
def test_people_keep_their_chats_to_read_and_export(admin, client, other, model, api, how):
    file = document(admin, "rules.md", "Lamps can be returned within 45 days.")
    functions = [function(api, "refund", "POST", "/refund")]
    gpt = publish(admin, knowledge=[file.pk], open_files=True, functions=functions)
    gpt.shares.create(user=other)
    chat, visitor = Chat.own(browser_of(other), gpt), Chat.visit(gpt.links.create())
    model.will(call("search_knowledge", query="lamp"), say("45 days [1]"))
    run = chat.ask("How long?")
    model.will(call("refund"), say("Hi"))
    chat.ask("Refund it", {"receipt.txt": b"Order 7"})
    source, card = run.cited.get().pk, chat.cards()[0]
    visitor.ask()
    if how == "unshared":
        gpt.shares.all().delete()
    elif how == "GPT deleted":
        client.post(f"/gpts/{gpt.pk}/delete")
    else:
        client.post("/settings/account/delete", {"password": PASSWORD})
        assert not User.objects.filter(pk=admin.pk).exists()
    assert Conversation.objects.filter(pk=visitor.conversation).exists() == (how == "unshared")

    at, page = f"/c/{chat.conversation}", chat.page
    assert "45 days" in page
    assert "no longer available" in page
    assert "composer" not in page
    assert at in chat.client.get("/").text
    assert "45 days" in chat.client.get(f"{at}/markdown").text
    assert chat.client.get(re.search(r"/files/[\w-]+", page)[0]).getvalue() == b"Order 7"
    assert b"conversation.md" in chat.client.get("/settings/account/export").getvalue()
    key = KeyClient(ApiKey.objects.issue(other))
    assert key.get(f"/v1/threads/{run.conversation_id}").status_code == 404
    assert client.get(at).status_code == 404
    assert visitor.client.get(at).status_code == 404

    for path in (card, f"/runs/{chat.run_id}/retry", f"/messages/{run.answer.parent_id}/reword"):
        assert chat.client.post(path, {"answer": "allow", "text": "Hi"}).status_code == 404
    assert chat.client.get(f"/sources/{source}/file").status_code == 404
    assert chat.post().status_code == 404
    assert not api.requests
    assert chat.client.post(f"{at}/delete").status_code == 200


def test_a_gpts_conversations_are_deleted_in_many_transactions(owner, monkeypatch):
    monkeypatch.setattr(deletion, "BATCH_SIZE", 10)
    link = publish(owner).links.create()
    Conversation.objects.bulk_create(Conversation(gpt=link.gpt, link=link) for _ in range(35))
    left = []

    def between_batches(seconds):
        assert not connection.in_atomic_block
        left.append(Conversation.objects.count())

    # Not `time.sleep` itself, which the lease keeper's thread calls too.
    monkeypatch.setattr(deletion, "time", SimpleNamespace(sleep=between_batches))
    cleanup.delete(link.gpt)
    assert left == [25, 15, 5, 0]
    assert not GPT.objects.exists()


@pytest.mark.parametrize("is_called", [False, True])
def test_delete_for_good_takes_what_a_flow_quoted(owner, client, model, is_called):
    going = document(owner, "pay.md", "# Pay\nThe lamp maker earns 91,000 [1，2] a year.")
    staying = document(owner, "rules.md", "A lamp can be returned.")
    gpt = publish(owner, knowledge=[going.pk, staying.pk], architecture={"kind": "code"})
    if is_called:
        gpt = publish(owner, functions=[{"kind": "gpt", "name": "faq", "gpt": gpt.pk}])
        model.will(call("faq", message="lamp"), say("See above."))
    chat = Chat.own(client, gpt)
    chat.ask("lamp")
    assert "91,000" in chat.page
    client.post(f"/documents/{going.pk}/delete")
    stored = str([list(table.objects.values()) for table in (Message, Step, Run)])
    assert "91,000" not in stored + chat.page
    assert "has been deleted" in chat.page
    assert "can be returned" in chat.page
