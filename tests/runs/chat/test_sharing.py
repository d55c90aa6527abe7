import io
import zipfile
from datetime import timedelta

import pytest
from django.test import Client
from django.urls import clear_script_prefix
from django.utils import timezone

from builder.accounts.models import User
from builder.gpts.models import GPT
from builder.knowledge.models import Content
from runs.engine.models import Conversation, Source
from tests.support.factories import Chat, document, function, offered_tools, publish, work
from tests.support.product import PASSWORD
from tests.support.servers import Reply, call, say
from tests.support.whitespace import one_line


def person(name, gpt=None, role="use"):
    client = Client()
    client.force_login(user := User.objects.create_user(name, password=PASSWORD))
    client.user = user
    if gpt:
        gpt.shares.create(user=user, can_edit=role == "edit")
    return client


def test_someone_who_may_use_it_sees_what_a_visitor_does(client, owner, model, api):
    api.routes["/orders/7"] = Reply({"note": "PRIVATE"})
    file = document(owner, "a.txt", "PRIVATE lamp")
    gpt = publish(owner, instructions="PRIVATE", knowledge=[file.pk], functions=[function(api)])
    friend = person("friend")
    assert "Shop" not in friend.get("/explore").text
    client.post(f"/gpts/{gpt.pk}/people", {"username": "FRIEND ", "role": "use"})
    assert "Shop" in friend.get("/explore?q=sho").text
    assert "Shop" not in friend.get("/explore?q=private").text
    model.will(call("search_knowledge", query="lamp"), call("order", id="7"), say("Hi"))
    chat = Chat.own(friend, gpt)
    assert chat.ask("My own matter").status == "done"
    assert "PRIVATE" not in chat.page
    assert offered_tools(model) == ["search_knowledge", "read_more", "order"]
    assert friend.get(f"/sources/{Source.objects.get().pk}/file").status_code == 404
    assert "My own matter" not in client.get(f"/gpts/{gpt.pk}/insights").text
    client.post(f"/gpts/{gpt.pk}/people", {"username": "friend"})
    assert "no longer available" in chat.page
    assert chat.post().status_code == 404
    client.post(f"/gpts/{gpt.pk}/people", {"everyone": "on"})
    assert chat.post().status_code == 200


def test_calling_someone_elses_gpt_shows_nothing_of_its_insides(owner, model):
    file = document(owner, "a.txt", "PRIVATE lamp")
    inner = publish(owner, instructions="PRIVATE", knowledge=[file.pk])
    friend = person("friend", inner)
    outer = publish(friend.user, functions=[{"kind": "gpt", "name": "x", "gpt": inner.pk}])
    model.will(call("x", message="Hi"), call("search_knowledge", query="lamp"), say("A"), say("B"))
    chat = Chat.own(friend, outer)
    step = chat.ask().steps.filter(depth=1).first()
    assert "PRIVATE" not in chat.page
    assert friend.get(f"/steps/{step.pk}/sent").status_code == 404
    assert friend.get(f"/sources/{Source.objects.get().pk}").status_code == 404


def test_an_editor_gets_no_link_and_none_of_the_owners_other_gpts(owner):
    gpt, private = publish(owner), publish(owner, name="Diary")
    link, editor = gpt.links.create(), person("editor", gpt, "edit")
    published = editor.post(f"/gpts/{gpt.pk}/save", {"name": "New", "publish": "1"}).text
    assert "Version 2 is published" in published
    assert link.token not in published
    assert private.pk not in editor.get(f"/gpts/{gpt.pk}/functions/new?kind=gpt").text


def test_a_link_can_be_pinned_and_can_expire(client, owner, model):
    gpt = publish(owner, instructions="First", description='A "shop"')
    link, first = gpt.links.create(), gpt.published
    with gpt.editing() as spec:
        spec.instructions = "Second"
    gpt.publish()
    limits = {"daily_tokens": 999, "messages_per_minute": 9, "runs_at_once": 9, "version": first.pk}
    today, address = timezone.now().date(), f"/gpts/{gpt.pk}/links/{link.pk}/limits"
    client.post(address, limits | {"last_day": today})
    model.will(say("Hi"))
    chat = Chat.visit(link)
    assert chat.ask().version == first
    assert "First" in str(model.asked)
    assert "Version 1" in chat.page
    assert 'og:description" content="A &quot;shop&quot;"' in chat.page
    client.post(address, limits | {"last_day": today - timedelta(1)})
    assert {chat.client.get(p).status_code for p in (link.path, f"/c/{chat.conversation}")} == {404}


def test_only_a_listed_site_can_frame_only_the_chat(client, owner):
    gpt = publish(owner)
    link, other = gpt.links.create(), gpt.links.create()
    prefix = f"/e/{link.token}/{'a' * 32}"
    assert client.get(prefix + link.path).status_code == 404
    limits = {"daily_tokens": 9, "messages_per_minute": 9, "runs_at_once": 9}
    address = f"/gpts/{gpt.pk}/links/{link.pk}/limits"
    assert client.post(address, limits | {"origins": "a.example; script-src *"}).status_code == 400
    client.post(address, limits | {"origins": "Shop.example/page, http://localhost:81"})
    framed = client.get(prefix + link.path)
    clear_script_prefix()
    assert framed["Content-Security-Policy"].endswith(" https://shop.example http://localhost:81")
    assert "X-Frame-Options" not in framed
    assert not framed.cookies
    for path in ("/", "/sign-in", f"/g/{gpt.pk}", "/v1/models", other.path):
        assert client.get(prefix + path).status_code == 404
    assert client.get(link.path)["Content-Security-Policy"].endswith("'none'")


def test_insights_count_and_lead_to_checks(client, owner, model):
    gpt = publish(owner, knowledge=[document(owner, "a.txt", "Lamps").pk])
    link, unused = gpt.links.create(), gpt.links.create()
    model.will(call("search_knowledge", query="sofa"), say("I do not know"))
    chat = Chat.visit(link)
    run = chat.ask("Do you sell sofas?")
    chat.client.post(f"/runs/{run.pk}/rate", {"rating": "-1"})
    assert chat.ask("Hello?").status == "failed"
    assert "can read this conversation" in chat.page
    shown = client.get(f"/gpts/{gpt.pk}/insights").context
    assert [plot["total"] for plot in shown["plots"]] == [1, 240, 1]
    assert list(shown["unanswered"]) == [run]
    assert list(shown["disliked"]) == [run]
    assert not client.get(f"/gpts/{gpt.pk}/insights?link={unused.pk}").context["plots"][1]["total"]
    assert "I do not know" in client.get(f"/c/{chat.conversation}/read").text
    client.post(f"/runs/{run.pk}/check")
    client.post(f"/runs/{run.pk}/check")
    (check,) = GPT.objects.get().spec.checks
    assert check.ask == "Do you sell sofas?"
    assert "answers the question" in check.judge


def test_versions_show_what_changed_and_can_be_restored(client, owner):
    gpt = publish(owner, instructions="Be kind.\nBe <b>brief</b>.")
    with gpt.editing() as spec:
        spec.instructions, spec.knowledge = "Be kind.\n简短。", [document(owner, "a.txt", "A").pk]
    gpt.publish()
    page = client.get(f"/gpts/{gpt.pk}/versions").text
    assert "<del>Be &lt;b&gt;brief&lt;/b&gt;.</del> <ins>简短。</ins>" in one_line(page)
    assert "<ins>a.txt" in page
    client.post(f"/gpts/{gpt.pk}/versions/1")
    gpt = GPT.objects.get()
    assert gpt.spec == gpt.versions.get(number=1).spec
    assert gpt.published.number == 2
    assert Content.objects.exists()


def test_a_diff_names_inner_fields_in_the_readers_language(client, owner):
    order = {"name": "order", "url": "https://shop.example", "headers": {"name": "x"}}
    gpt = publish(owner, functions=[order], architecture={"kind": "router", "max_steps": 3})
    page = client.get(f"/gpts/{gpt.pk}/versions", headers={"Accept-Language": "zh-CN"}).text
    assert "名称: order" in page
    assert "name: x" in page
    assert "max_steps" not in page
    assert ": router" not in page


def test_editing_makes_a_branch_that_can_be_left_searched_and_exported(client, owner, model):
    chat = Chat.own(client, publish(owner))
    model.will(say("One"), say("Two"), say("三"))
    first = chat.ask("Alpha", {"a.txt": b"Lamps"}).answer.parent
    chat.ask("Beta")
    assert "2 / 2" in client.post(f"/messages/{first.pk}/reword", {"text": "Gamma"}).text
    work()
    assert model.asked[-1]["messages"][1:] == [
        {"role": "user", "content": "Gamma\n\n[Attached: a.txt]"}
    ]
    written = client.get(f"/c/{chat.conversation}/markdown").text
    assert written == "# Alpha\n\n## You\n\nGamma\n\n- a.txt\n\n## GPT\n\n三\n"
    assert "Two" in client.post(f"/messages/{first.pk}/show").text
    assert "Alpha" in client.get("/conversations?find=三").text
    assert (
        "Alpha"
        not in client.get("/conversations?find=四").text + Client().get("/conversations").text
    )
    archive = zipfile.ZipFile(io.BytesIO(client.get("/settings/account/export").getvalue()))
    assert b"Beta" in archive.read(archive.namelist()[0])
    assert len(archive.namelist()) == 3


def test_deleting_an_account_leaves_nothing(client, admin, model, settings):
    friend = person("friend")
    gpt = publish(friend.user, knowledge=[document(friend.user, "a.txt", "Lamps").pk])
    model.will(say("Hi"), say("Hi"))
    for target in (gpt, publish(admin)):
        target.shares.create(user=friend.user)
        Chat.own(friend, target).ask("Hi", {"b.txt": b"Mine"})
    assert client.post("/settings/account/delete", {"password": PASSWORD}).status_code == 400
    assert friend.post("/settings/account/delete", {"password": "wrong"}).status_code == 400
    friend.post("/settings/account/delete", {"password": PASSWORD})
    assert User.objects.get() == admin
    assert not Conversation.objects.exists()
    assert not [file for file in settings.MEDIA_ROOT.rglob("*") if file.is_file()]


@pytest.mark.parametrize("path", ["", "/preview"])
def test_no_other_chat_can_edit_the_draft(client, owner, model, path):
    gpt = publish(owner)
    model.will(call("edit_draft", name="Mine"), say("Done"))
    Chat(client, f"/g/{gpt.pk}{path}").ask()
    assert GPT.objects.get().spec.name == "Shop"
