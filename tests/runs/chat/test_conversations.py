import re

from runs.engine.models import Conversation, Message, Step
from tests.support.factories import Chat, publish, work
from tests.support.servers import say


def test_a_conversation_can_be_renamed_but_not_to_a_blank(client, owner, model):
    model.will(say("Hi"))
    chat = Chat.own(client, publish(owner))
    chat.ask()
    assert client.post(f"/c/{chat.conversation}/rename", {"title": " "}).status_code == 400
    client.post(f"/c/{chat.conversation}/rename", {"title": "<b>灯</b>"})
    assert "&lt;b&gt;灯" in client.get("/").text


def test_deleting_a_conversation_deletes_its_messages_and_steps(client, owner, model):
    model.will(say("Hi"))
    chat = Chat.own(client, publish(owner))
    chat.ask()
    client.post(f"/c/{chat.conversation}/delete")
    assert not Conversation.objects.exists()
    assert not Message.objects.exists()
    assert not Step.objects.exists()


def test_the_sidebar_pages_through_every_conversation_but_previews(client, owner, model):
    gpt = publish(owner)
    for number in range(60):
        Conversation.objects.create(user=owner, gpt=gpt, title=f"Talk {number}.")
    Conversation.objects.create(user=owner, gpt=gpt, title="Talk 99.", kind="preview")
    first = client.get("/").text
    rest = client.get(re.search(r"/c/\w+/older", first)[0]).text
    shown = re.findall(r">Talk (\d+)\.<", first + rest)
    assert shown == [str(number) for number in reversed(range(60))]


def test_empty_oversized_and_untimely_messages_are_refused(client, owner, model):
    chat = Chat.own(client, publish(owner))
    assert chat.post(" \n").status_code == 400
    assert "200,000" in chat.post("字" * 200_001).text
    assert not Conversation.objects.exists()
    chat.post()
    assert chat.post().status_code == 409


def test_stop_before_a_worker_takes_the_run_calls_no_model(client, owner, model):
    chat = Chat.own(client, publish(owner))
    chat.post()
    client.post(f"/runs/{chat.run_id}/stop")
    work()
    assert chat.run.status == "stopped"
    assert not model.asked


def test_deleting_a_gpt_deletes_its_conversations(client, owner, model):
    gpt = publish(owner)
    chat = Chat.own(client, gpt)
    chat.ask()
    chat.ask()
    Chat.visit(gpt.links.create()).ask()
    client.post(f"/gpts/{gpt.pk}/delete")
    assert not Message.objects.exists()
