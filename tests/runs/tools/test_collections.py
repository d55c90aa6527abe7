"""Who gets answers from which collections, and what their citations open."""

import re
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from builder.accounts.models import ApiKey, Asker, User
from builder.gpts import cleanup, searchable
from builder.gpts.spec import Spec
from builder.knowledge import members
from builder.knowledge.datatables.catalog import TableCatalog
from builder.knowledge.models import Collection, Document
from builder.providers.models import Model
from runs.engine import citations
from runs.engine.models import Source
from tests.support.api_client import KeyClient
from tests.support.factories import (
    Chat,
    browser_of,
    document,
    offered_tools,
    publish,
    tool_results,
    work,
)
from tests.support.knowledge_collections import collection_of, put_file, put_page, read_site
from tests.support.servers import call, say, say_json

LEAVE = {"hr/leave.txt": "Annual leave is 25 days."}
QUESTION = "How many days of annual leave?"


@pytest.fixture
def alice(owner):
    return User.objects.create(username="alice")


@pytest.fixture
def carol(owner):
    return User.objects.create(username="carol")


@pytest.fixture
def handbook(alice, owner):
    """Alice's collection, which she has shared with the owner of the GPTs."""
    collection = collection_of(alice, LEAVE)
    collection.set_role(owner, "use")
    return collection


def will_search(model, answer="It says so [1]."):
    model.will(call("search_knowledge", query="annual leave days"), say(answer))


def ask(chat, model):
    """The source that a new answer cites, if any."""
    will_search(model)
    return chat.ask(QUESTION).cited.first()


def found(model):
    return "25 days" in tool_results(model)[-1]


def by_key(gpt, user, restricted=False, **more):
    key = KeyClient(ApiKey.objects.issue(user, gpt=gpt.pk if restricted else ""))
    thread = {"messages": [{"role": "user", "content": QUESTION}]}
    reply = key.send("threads/runs", assistant_id=gpt.pk, thread=thread, **more)
    assert reply.status_code == 200
    work()


# By the state of Alice's collection, whom the GPT answers from it.
OWNERS = {"owner", "preview", "owner's key", "owner's end user"}
CAROLS = {"carol", "carol's key", "carol's end user", "carol by another GPT"}
OUTSIDERS = {"visitor", "visitor preview", "key for one GPT", "end user of a key for one GPT"}
ALL = OWNERS | CAROLS | OUTSIDERS | {"alice"}
ANSWERED = {
    "the GPT owner's own": ALL,
    "unshared": set(),
    "unshared, allows links": set(),
    "shared with carol alone": set(),
    "shared with the owner": OWNERS | {"alice"},
    "shared with both": OWNERS | CAROLS | {"alice"},
    "everyone": OWNERS | CAROLS | {"alice"},
    "shared with the owner, allows links": ALL,
    "expired": set(),
}


@pytest.mark.parametrize("state", ANSWERED)
def test_each_asker_is_answered_as_the_sharing_says(client, owner, alice, carol, model, state):
    collection = collection_of(
        owner if state in ("the GPT owner's own", "expired") else alice,
        LEAVE,
        everyone=state == "everyone",
        allows_links="allows links" in state,
        idle_days=1 if state == "expired" else None,
    )
    if re.search("with (the owner|both)", state):
        collection.set_role(owner, "use")
    if re.search("with (carol|both)", state):
        collection.set_role(carol, "use")
    gpt = publish(owner, stores=[collection.pk])
    caller = publish(owner, functions=[{"kind": "gpt", "name": "expert", "gpt": gpt.pk}])
    for each in (gpt, caller):
        each.set_role(carol, "use")
        each.set_role(alice, "use")
    named = {"safety_identifier": "someone"}
    askers = {
        "owner": Chat.own(client, gpt).ask,
        "preview": Chat(client, f"/g/{gpt.pk}/preview").ask,
        "visitor preview": Chat(client, f"/gpts/{gpt.pk}/visitor").ask,
        "alice": Chat.own(browser_of(alice), gpt).ask,
        "carol": Chat.own(browser_of(carol), gpt).ask,
        "carol by another GPT": Chat.own(browser_of(carol), caller).ask,
        "visitor": Chat.visit(gpt.links.create()).ask,
    }
    if state == "expired":
        # A thread's run is refused then, as OpenAI's is.
        Collection.objects.update(used_at=timezone.now() - timedelta(days=2))
    else:
        askers |= {
            "owner's key": lambda: by_key(gpt, owner),
            "owner's end user": lambda: by_key(gpt, owner, **named),
            "carol's key": lambda: by_key(gpt, carol),
            "carol's end user": lambda: by_key(gpt, carol, **named),
            "key for one GPT": lambda: by_key(gpt, owner, restricted=True),
            "end user of a key for one GPT": lambda: by_key(gpt, owner, restricted=True, **named),
        }
    answered = set()
    for who, send in askers.items():
        is_nested = "another GPT" in who
        if is_nested:
            model.will(call("expert", message=QUESTION))
        will_search(model, "Done.")
        if is_nested:
            model.will(say("Done."))
        Source.objects.all().delete()
        send()
        assert not model.script, who
        if Source.objects.filter(text__contains="25 days").exists():
            answered.add(who)
    assert answered == ANSWERED[state]


def test_a_gpt_with_no_collections_asks_nothing_about_them(owner):
    with CaptureQueriesContext(connection) as queries:
        searchable.collections(Spec(), owner.pk, Asker(owner.pk, api_key_id=1, end_user="x"))
    assert not queries


def test_try_a_search_and_mcp_follow_the_rule(client, owner, carol, handbook):
    gpt = publish(owner, stores=[handbook.pk], open_files=True)
    gpt.set_role(carol, "edit")

    def by_mcp(user, **limits):
        params = {"name": "search", "arguments": {"query": "annual leave"}}
        key = KeyClient(ApiKey.objects.issue(user, **limits))
        return key.send(f"mcp/{gpt.pk}", jsonrpc="2.0", id=1, method="tools/call", params=params)

    path = f"/gpts/{gpt.pk}/files/search?query=annual+leave"
    assert "25 days" in client.get(path).text
    assert "25 days" not in browser_of(carol).get(path).text
    assert "25 days" in by_mcp(owner).text
    assert "25 days" not in by_mcp(carol).text
    assert "25 days" not in by_mcp(owner, gpt=gpt.pk).text


def test_unsharing_holds_from_the_next_call_of_a_run(client, owner, handbook, model, monkeypatch):
    own = document(owner, "own.txt", "Annual leave is booked online.")
    gpt = publish(owner, stores=[handbook.pk], knowledge=[own.pk])
    save_sources = citations.save_sources

    def unshare_after(step, sources):
        save_sources(step, sources)
        handbook.set_role(owner, "")

    monkeypatch.setattr(citations, "save_sources", unshare_after)
    model.will(call("search_knowledge", query="annual leave"))
    model.will(call("read_file", name="leave.txt"), call("read_file", name="own.txt"), say("Done"))
    Chat.own(client, gpt).ask(QUESTION)
    first, second, third = tool_results(model)
    assert "25 days" in first
    assert "No one file has that name" in second
    assert "own.txt" in third


def test_unsharing_closes_the_file_and_keeps_the_cited_text(client, owner, handbook, model):
    source = ask(Chat.own(client, publish(owner, stores=[handbook.pk])), model)
    assert client.get(f"/sources/{source.pk}/file").status_code == 200
    handbook.set_role(owner, "")
    assert client.get(f"/sources/{source.pk}/file").status_code == 404
    assert "25 days" in client.get(f"/sources/{source.pk}").text


@pytest.mark.parametrize("open_files", [False, True])
def test_a_visitor_opens_a_collections_file_if_files_are_open(owner, handbook, model, open_files):
    Collection.objects.update(allows_links=True)
    chat = Chat.visit(publish(owner, stores=[handbook.pk], open_files=open_files).links.create())
    path = f"/sources/{ask(chat, model).pk}/file"
    put_file(handbook, "hr/leave.txt", "Annual leave is 30 days.")
    assert (chat.client.get(path).status_code == 200) == open_files
    Collection.objects.update(allows_links=False)
    assert chat.client.get(path).status_code == 404


def test_one_replaced_file_changes_two_published_gpts(client, owner, alice, handbook, model):
    mine = publish(owner, stores=[handbook.pk])
    hers = publish(alice, stores=[handbook.pk])
    old = ask(Chat.own(client, mine), model)
    put_file(handbook, "hr/leave.txt", "Annual leave is 30 days.")
    for chat in (Chat.own(client, mine), Chat.visit(hers.links.create())):
        assert ask(chat, model).text == "Annual leave is 30 days."
        assert not found(model)
    members.remove(handbook.members.all())
    assert "25 days" in client.get(f"/sources/{old.pk}").text
    download = client.get(f"/sources/{old.pk}/file")
    assert b"25 days" in download.getvalue()
    assert 'filename="leave.txt"' in download["Content-Disposition"]


@pytest.mark.parametrize("change", ["replaced", "removed", "page", "file of the API"])
def test_an_old_citation_says_that_its_source_has_changed(owner, model, change):
    collection = collection_of(owner)
    text = LEAVE["hr/leave.txt"]
    if change == "page":
        put_page(site := read_site(collection), "leave", "Leave", text)
    elif change == "file of the API":
        collection.members.create(document=document(owner, "leave.txt", text))
        Document.objects.update(purpose="assistants")
    else:
        put_file(collection, "leave.txt", text)
    chat = Chat.visit(publish(owner, stores=[collection.pk]).links.create())
    path = f"/sources/{ask(chat, model).pk}"
    assert "out of date" not in chat.client.get(path).text
    if change == "page":
        put_page(site, "leave", "Leave", "It is 30 days.")
    elif change == "replaced":
        put_file(collection, "leave.txt", "It is 30 days.")
    else:
        members.remove(collection.members.all())
    assert "out of date" in chat.client.get(path).text


def test_an_answer_whose_file_was_deleted_is_not_listed_as_unanswered(client, owner, model):
    collection = collection_of(owner, LEAVE)
    gpt = publish(owner, stores=[collection.pk])
    link = gpt.links.create()
    assert ask(Chat.visit(link), model)
    will_search(model, "I cannot say.")
    unanswered = Chat.visit(link).ask(QUESTION)
    cleanup.delete_members_for_good(collection.members.all())
    assert list(client.get(f"/gpts/{gpt.pk}/insights").context["unanswered"]) == [unanswered]


def test_a_gpt_goes_on_when_its_collection_is_deleted(client, owner, handbook, model):
    gpt = publish(owner, stores=[handbook.pk])
    cleanup.delete_collection(handbook)
    assert ask(Chat.own(client, gpt), model) is None
    assert "Nothing relevant" in tool_results(model)[0]


@pytest.fixture
def help_centre(owner):
    site = read_site(collection_of(owner))
    put_page(site, "leave", "Leave / time off 2.0", "Annual leave is 25 days.")
    put_page(site, "carry", "Carrying over", "Days of annual leave carry over until March.")
    return site.collection


@pytest.mark.parametrize("is_small", [False, True])
def test_a_page_is_cited_by_title_and_address(owner, help_centre, model, monkeypatch, is_small):
    monkeypatch.setattr(Model, "is_small", is_small)
    chat = Chat.visit(publish(owner, stores=[help_centre.pk]).links.create())
    source = ask(chat, model)
    assert "Leave / time off 2.0, <https://shop.example/help/leave>" in tool_results(model)[0]
    assert f'href="{source.url}"' in chat.page
    assert f'href="{source.url}"' in chat.client.get(f"/sources/{source.pk}").text


def test_a_page_that_was_found_and_not_cited_stays_closed(owner, help_centre, model):
    chat = Chat.visit(publish(owner, stores=[help_centre.pk]).links.create())
    ask(chat, model)
    assert chat.client.get(f"/sources/{Source.objects.get(number=2).pk}").status_code == 404


def test_a_page_that_has_left_downloads_under_its_title(client, owner, help_centre, model):
    ask(Chat.own(client, publish(owner, stores=[help_centre.pk])), model)
    members.remove(help_centre.members.all())
    source = Source.objects.get(name__startswith="Leave")
    download = client.get(f"/sources/{source.pk}/file")
    assert 'filename="Leave time off 2.0.md"' in download["Content-Disposition"]


def test_the_address_of_a_page_that_was_added_alone_is_not_told(owner, model):
    page = document(owner, "leave.md", "Annual leave is 25 days.")
    Document.objects.update(url="https://shop.example/secret-token")
    chat = Chat.visit(publish(owner, knowledge=[page.pk]).links.create())
    assert ask(chat, model).url == ""
    assert "secret-token" not in tool_results(model)[0]


def test_a_file_is_read_by_its_last_name_and_a_page_by_its_address(
    client, owner, help_centre, model
):
    put_file(help_centre, "hr/orders.txt", "Wanted")
    put_file(help_centre, "hr/back-orders.txt", "Other")
    model.will(call("read_file", name="orders.txt"))
    model.will(call("read_file", name="https://shop.example/help/carry"), say("Done"))
    Chat.own(client, publish(owner, stores=[help_centre.pk])).ask(QUESTION)
    file, page = tool_results(model)
    assert "Wanted" in file
    assert "until March" in page


def test_folders_tell_tables_of_one_name_apart(owner):
    collection = collection_of(owner)
    paths = ["2024/orders.csv", "2025/orders.csv"]
    ids = [put_file(collection, path, f"item,count\n{path},1\n").pk for path in paths]
    assert [file.stem for file in TableCatalog(ids, []).files] == ["2024_orders", "2025_orders"]


def test_the_create_chat_is_shown_a_collections_files(client, owner, handbook, model):
    gpt = publish(owner, stores=[handbook.pk])
    model.will(say_json(description="Answers about leave"))
    Chat(client, f"/g/{gpt.pk}/create").ask("An HR helper")
    assert "25 days" in str(model.asked[0]["messages"])


@pytest.mark.parametrize("open_files", [False, True])
def test_a_collections_spreadsheet_is_queried_only_if_files_are_open(owner, model, open_files):
    collection = collection_of(owner, {"hr/orders.csv": "item,count\nlamp,2\nshade,40\n"})
    link = publish(owner, stores=[collection.pk], open_files=open_files).links.create()
    model.will(say("Done"))
    Chat.visit(link).ask("How many?")
    assert ("query_table" in offered_tools(model)) == open_files
