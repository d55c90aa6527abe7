"""Preview as a visitor shows the draft just as a link would."""

import re

import pytest
from asgiref.sync import async_to_sync
from django.test import Client

from builder.accounts.models import User
from builder.gpts.models import GPT, Link
from builder.gpts.spec import Spec
from runs.engine.models import Source
from runs.tools.models import Memory
from tests.support.factories import Chat, browser_of, document, function, publish, work
from tests.support.servers import Reply, call, delta, say, stream, usage

# What must differ between any two chats, and the three things that mark a preview or a version.
DIFFERENCES = {
    r"(?m)^data:": "",
    r"(?s)<aside\s+id=.preview-bar.*?</aside>": "",
    r"<link[^>]*visitor-preview[^>]*>": "",
    r'(?s)<span class="hint end wide-only">\s*Version 1\s*</span>': "",
    r"/gpts/\w+/visitor|/s/[\w-]+": "/HERE",
    r"\?link=[\w:-]+": "?link=HERE",
    r"\b(thread|run|msg|step)_[A-Za-z0-9]{12,}": r"\1",
    r"/sources/\d+": "/sources/N",
    r'(data-csrf=|name="(?:csrfmiddlewaretoken|once)" value=)"\w+"': r"\1",
    r"[\d.]+ m?s\b": "TIME",
}


def comparable(html):
    for pattern, replacement in DIFFERENCES.items():
        html = re.sub(pattern, replacement, html)
    return html.split()


def preview(client, gpt):
    return Chat(client, f"/gpts/{gpt.pk}/visitor")


def draft(owner, **fields):
    return GPT.objects.create(owner=owner, draft=Spec(**fields).stored())


def streamed(chat):
    async def read(response):
        return b"".join([part async for part in response.streaming_content]).decode()

    return async_to_sync(read)(chat.client.get(f"/runs/{chat.run_id}/stream"))


def all_that_is_shown(chat, model):
    """Each page and reply of a chat that searches, asks first, answers and then fails."""
    thinking = stream(
        delta(reasoning_content="PRIVATE"), delta(content="45 days [1]"), usage(), delta("stop")
    )
    model.will(call("search_knowledge", query="lamps"), call("order", id="7"), thinking)
    model.will(Reply({"error": "PRIVATE"}, 400))
    shown = [chat.client.get(chat.path).text, chat.post("Lamps?").text]
    work()
    shown += [streamed(chat), chat.page]
    chat.answer("allow")
    shown += [streamed(chat), chat.client.get(re.search(r"/sources/\d+", chat.page)[0]).text]
    chat.ask("More")
    return [*shown, streamed(chat), chat.page, chat.client.get(f"{chat.path}/you").text]


@pytest.mark.parametrize("is_open", [False, True])
def test_its_pages_and_streams_are_those_of_a_real_link(client, owner, model, api, is_open):
    api.routes["/orders/7"] = Reply({"note": "PRIVATE"})
    gpt = publish(
        owner,
        instructions="PRIVATE",
        starters=["Lamps?"],
        knowledge=[document(owner, "a.txt", "Lamps: 45 days.").pk],
        functions=[function(api, method="POST")],
        open_files=is_open,
    )
    link = gpt.links.create(attach_megabytes=int(is_open))
    real = all_that_is_shown(Chat.visit(link), model)
    previewed = all_that_is_shown(preview(client, gpt), model)
    assert list(map(comparable, previewed)) == list(map(comparable, real))
    text = "".join(previewed)
    for expected in ("Always allow", "45 days", "could not be finished", "Back to the editor"):
        assert expected in text
    for hidden in ("PRIVATE", "Save as check", "120 tokens", link.token):
        assert hidden not in text
    assert model.asked[:4] == model.asked[4:]


def test_it_shows_the_draft_before_publishing_and_leaves_no_mark(client, owner, model):
    gpt = draft(owner, instructions="Drafted")
    chat = preview(client, gpt)
    assert "Untitled GPT" in client.get(chat.path).text
    model.will(say("Hi"))
    run = chat.ask("A trial")
    assert "Drafted" in str(model.asked)
    assert "A trial" in client.get(f"/conversations?link=draft:{gpt.pk}&find=trial").text
    for path in ("/", "/conversations", f"/gpts/{gpt.pk}/insights", f"/g/{gpt.pk}/preview"):
        assert "A trial" not in client.get(path).text
    assert client.get(f"/steps/{run.steps.get().pk}/sent").status_code == 404
    assert not Link.objects.exists()
    assert client.get(f"/s/draft:{gpt.pk}").status_code == 404
    for path in (f"/c/{chat.conversation}", f"/conversations?link=draft:{gpt.pk}"):
        assert Client().get(path).status_code == 404


def test_files_open_only_while_the_draft_opens_them(client, owner, model):
    gpt = publish(owner, knowledge=[document(owner, "a.txt", "Lamps: 45 days.").pk])
    model.will(call("search_knowledge", query="lamps"), say("45 days [1]"))
    preview(client, gpt).ask()
    file = f"/sources/{Source.objects.get().pk}/file"
    assert client.get(file).status_code == 404
    with gpt.editing() as spec:
        spec.open_files = True
    assert client.get(file).status_code == 200


def test_the_builders_memories_and_permits_stay_apart(client, owner, model, api):
    gpt = publish(owner, tools=["memory"], functions=[function(api, method="POST")])
    Memory.objects.create(gpt=gpt, user=owner, text="Likes brass")
    own, chat = Chat.own(client, gpt), preview(client, gpt)
    model.will(call("order", id="7"), say("Done"), call("order", id="7"), say("Done"))
    own.ask()
    own.answer("always")
    assert "Likes brass" in str(model.asked[-1])
    assert chat.ask().status == "waiting"
    assert "Likes brass" not in str(model.asked[-1])
    chat.answer("always")
    kept = client.get(f"{chat.path}/you").text
    assert kept.count("Ask again") == 1
    assert "Likes brass" not in kept
    assert client.get("/settings/account/you").text.count("Ask again") == 1


def test_it_takes_the_files_that_the_newest_link_takes(client, owner, model):
    gpt = publish(owner)
    chat = preview(client, gpt)
    most = {"a.bin": bytes(700_000)}
    assert chat.post(files=most).status_code == 413
    gpt.links.create(attach_megabytes=1)
    assert chat.post(files=most).status_code == 200
    assert preview(client, gpt).post(files=most).status_code == 413


def test_it_is_one_editors_own_and_ends_with_the_right_to_edit(client, owner, model):
    gpt = publish(owner)
    editor = User.objects.create_user("editor")
    gpt.set_role(editor, "edit")
    chat = preview(browser_of(editor), gpt)
    model.will(say("Hi"))
    assert chat.ask().answer.text == "Hi"
    assert client.get(f"/c/{chat.conversation}").status_code == 404
    gpt.set_role(editor, "use")
    assert chat.client.get(f"/c/{chat.conversation}").status_code == 404
