import threading

import pytest
from django.db import connection

from builder.knowledge.models import Document
from builder.knowledge.tasks import read_files
from builder.providers.models import Model
from runs.engine.models import Attachment, Conversation
from tests.support import sample_files
from tests.support.factories import Chat, document, offered_tools, publish, tool_results
from tests.support.servers import Reply, call, say


@pytest.mark.processes
def test_a_document_is_searched_in_its_conversation_alone(client, owner, model, settings):
    gpt = publish(owner, knowledge=[document(owner, "own.txt", "Owner's notes").pk])
    link = gpt.links.create(attach_megabytes=1)
    chat = Chat.visit(link)

    def search_while_unread(request):
        threading.Timer(0.3, lambda: (read_files(), connection.close())).start()
        return call("search_knowledge", query="return")

    model.will(search_while_unread, call("list_files"), say("45 days [1]."))
    run = chat.ask("", files={"手册.pdf": sample_files.pdf(sample_files.POLICY)})
    assert "45 days" in tool_results(model)[0]
    assert "own.txt" not in tool_results(model)[1]
    assert run.conversation.title == "手册.pdf"
    assert chat.client.get(f"/sources/{run.cited.get().pk}/page").status_code == 200
    model.will(call("search_knowledge", query="return"), say("No"))
    Chat(chat.client, link.path).ask()
    assert "Nothing relevant was found" in tool_results(model)[0]
    assert offered_tools(model) == ["search_knowledge", "read_more"]
    chat.client.post(f"/c/{chat.conversation}/delete")
    assert Document.objects.count() == 1
    assert len(list(settings.MEDIA_ROOT.glob("*/*"))) == 1


def test_a_visitor_attaches_only_where_allowed_and_within_the_quota(owner, model, settings):
    link = publish(owner).links.create()
    chat, most = Chat.visit(link), {"a.txt": b"a" * 600_000}
    assert "cannot be attached" in chat.post(files=most).text
    link.attach_megabytes = 1
    link.save()
    assert "empty" in chat.post(files={"a.txt": b"a", "b.txt": b""}).text
    assert not Conversation.objects.exists()
    assert not list(settings.MEDIA_ROOT.glob("*/*"))
    assert chat.post(files=most).status_code == 200
    assert "room for" in Chat(chat.client, link.path).post(files=most).text
    assert Chat.visit(link).post(files=most).status_code == 200


@pytest.mark.parametrize("sight", ["sees", "says that it cannot", "is known not to"])
def test_a_picture_goes_to_a_model_that_can_see(client, owner, model, sight):
    Model.objects.update(sees=sight != "is known not to")
    if sight == "says that it cannot":
        model.will(Reply({"error": {"message": "unknown variant `image_url`"}}, 400))
    model.will(say("A lamp"))
    chat = Chat.own(client, publish(owner))
    assert (
        chat.ask("What is it?", files={"a.png": sample_files.scan("Lamp", "PNG")}).status == "done"
    )
    assert ("data:image/jpeg;base64," in str(model.asked[-1])) == (sight == "sees")
    assert ("cannot see pictures" in chat.page) == (sight != "sees")
    assert ("read_file" in offered_tools(model)) == (sight == "is known not to")


@pytest.mark.parametrize(
    ("status", "complaint"),
    [
        (429, "You have exceeded the provisioned throughput."),
        (429, "Rate limit reached for gpt-4-vision: 50 images a minute."),
        (403, "This key may not send an image."),
        (400, "Unknown model revision."),
    ],
)
def test_another_complaint_fails_the_answer_and_drops_no_picture(
    client, owner, model, status, complaint
):
    refusal = Reply({"error": {"message": complaint}}, status, {"Retry-After": "0"})
    model.will(refusal, refusal, refusal, say("A guess"))
    chat = Chat.own(client, publish(owner))
    run = chat.ask("What is it?", files={"a.png": sample_files.scan("Lamp", "PNG")})
    assert run.status == "failed"
    assert all("data:image/jpeg;base64," in str(request) for request in model.asked)


def test_a_file_that_is_too_large_for_memory_is_both_read_and_kept(client, owner, model, settings):
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 10
    chat = Chat.own(client, publish(owner))
    assert chat.post("Read it", files={"a.txt": b"A lamp costs 20 euros."}).status_code == 200
    attachment = Attachment.objects.get()
    assert attachment.file.read() == b"A lamp costs 20 euros."
    assert attachment.document.content.file.read() == b"A lamp costs 20 euros."
