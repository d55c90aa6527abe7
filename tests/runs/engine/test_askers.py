"""Every kind of asker against every private thing, through the page and the API."""

import base64
import json
import re
import threading
from contextlib import closing
from datetime import timedelta
from importlib import import_module
from itertools import permutations
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.test import Client

from builder.accounts.models import ApiKey, Asker, User, digest
from builder.functions import credentials
from builder.functions.kinds.http.function import HttpFunction
from builder.knowledge.models import Content
from runs.engine import sign_in_tickets
from runs.engine.models import Conversation, Run
from runs.tools.models import Memory, Permit
from tests.support.api_client import KeyClient
from tests.support.factories import (
    Chat,
    browser_of,
    document,
    function,
    publish,
    statuses,
    tool_results,
    work,
)
from tests.support.oauth_server import CLIENT_SECRET, way_back
from tests.support.servers import call, say

# By the name of each way to ask, the asker that it is.
ASKERS = {
    "owner's page": "owner",
    "owner's key": "owner",
    "editor's page": "editor",
    "colleague's page": "colleague",
    "colleague's key": "colleague",
    "visitor": "visitor",
    "second visitor": "second visitor",
    "GPT's key": "GPT's key",
    "second GPT's key": "second GPT's key",
    "owner's key, user=ann": "ann of the owner's key",
    "owner's key, safety_identifier=ann": "ann of the owner's key",
    "owner's key, user=bo": "bo of the owner's key",
    "GPT's key, user=ann": "ann of the GPT's key",
}
# Those whose replies go to someone who may edit the GPT.
EDITING = {name for name in ASKERS if name.startswith(("owner's", "editor's"))}


class OnPage:
    def __init__(self, chat):
        self.chat, self.client = chat, chat.client

    def ask(self, text="Hello", attached=None):
        self.chat.conversation = ""
        return self.chat.ask(text, attached and {"note.txt": attached.encode()})

    def seen(self):
        return self.chat.page

    def sign_in_address(self):
        return re.search(r'href="(/oauth/[^"]+)"', self.chat.page)[1]

    def allow_always(self):
        self.chat.answer("always")


class ByKey:
    def __init__(self, key, gpt, **naming):
        self.client, self.gpt, self.naming = KeyClient(key), gpt, naming

    def ask(self, text="Hello", attached=None):
        content = [{"type": "input_text", "text": text}]
        if attached:
            data = "data:text/plain;base64," + base64.b64encode(attached.encode()).decode()
            content.append({"type": "input_file", "filename": "note.txt", "file_data": data})
        return self.send([{"role": "user", "content": content}])

    def send(self, items, **more):
        body = {"model": self.gpt.pk, "input": items, "background": True, **self.naming, **more}
        self.id = self.client.send("responses", **body).json()["id"]
        work()
        return Run.objects.get(responses=self.id)

    def seen(self):
        return self.client.get(f"/v1/responses/{self.id}?include[]=file_search_call.results").text

    @property
    def approval(self):
        return json.loads(self.seen())["output"][-1]

    def sign_in_address(self):
        return json.loads(self.approval["arguments"])["url"]

    def allow(self, **more):
        output = {"type": "function_call_output", "call_id": self.approval["call_id"]}
        return self.send([output | {"output": "allow"}], previous_response_id=self.id, **more)


def sign_in(browser, address):
    return browser.get(way_back(browser, address))


@pytest.fixture
def gpt(owner, model, api, provider, settings):
    settings.ALLOWED_HOSTS = ["testserver"]
    me = HttpFunction(name="me", url=f"{provider.url}/me", auth=provider.auth)
    credentials.store(me, CLIENT_SECRET, owner.pk)
    plan = document(owner, "Merger plan.md", "# Project Heron\nWe buy the lamp works in May.")
    functions = [me, function(api, "refund", "POST", "/refund")]
    return publish(owner, tools=["memory"], knowledge=[plan.pk], functions=functions)


@pytest.fixture
def ways(gpt, owner):
    editor, colleague = (User.objects.create_user(name) for name in ("editor", "colleague"))
    gpt.shares.create(user=editor, can_edit=True)
    gpt.shares.create(user=colleague)
    link = gpt.links.create(attach_megabytes=1, messages_per_minute=100)
    whole, single = ApiKey.objects.issue(owner), ApiKey.objects.issue(owner, gpt=gpt.pk)
    found = [
        OnPage(Chat.own(browser_of(owner), gpt)),
        ByKey(whole, gpt),
        OnPage(Chat.own(browser_of(editor), gpt)),
        OnPage(Chat.own(browser_of(colleague), gpt)),
        ByKey(ApiKey.objects.issue(colleague), gpt),
        OnPage(Chat.visit(link)),
        OnPage(Chat.visit(link)),
        ByKey(single, gpt),
        ByKey(ApiKey.objects.issue(owner, gpt=gpt.pk), gpt),
        ByKey(whole, gpt, user="ann"),
        ByKey(whole, gpt, safety_identifier="ann", user="bo"),
        ByKey(whole, gpt, user="bo"),
        ByKey(single, gpt, user="ann"),
    ]
    return dict(zip(ASKERS, found, strict=True))


def memory(ways, model, provider):
    for name, way in ways.items():
        model.will(call("remember", fact=f"<{ASKERS[name]}>"), say("Noted"))
        way.ask()
    for name, way in ways.items():
        model.will(call("recall"), say("Hello"))
        way.ask()
        assert set(re.findall("<(.*?)>", str(model.asked[-1]["messages"]))) == {ASKERS[name]}


def sign_ins(ways, model, provider):
    tokens = {}
    for name, way in ways.items():
        model.will(call("me"), say("Hello"))
        is_new = ASKERS[name] not in tokens
        assert statuses(way.ask()) == ["sign_in" if is_new else "done"], name
        if is_new and isinstance(way, ByKey):
            done = sign_in(Client(), way.sign_in_address()).url
            assert "You are signed in" in Client().get(done).text
            way.allow()
        elif is_new:
            sign_in(way.client, way.sign_in_address())
            work()
        token = provider.requests[-1].headers["authorization"]
        assert provider.requests[-1].path == "/me"
        assert tokens.setdefault(ASKERS[name], token) == token
    assert len(set(tokens.values())) == len(tokens)


def always_allow(ways, model, provider):
    for giver, giving in ways.items():
        if isinstance(giving, OnPage):
            Permit.objects.all().delete()
            model.will(call("refund"), say("Refunded"))
            giving.ask()
            giving.allow_always()
            for name, way in ways.items():
                model.script[:] = [call("refund"), say("Refunded")]
                is_theirs = ASKERS[name] == ASKERS[giver]
                assert statuses(way.ask()) == ["done" if is_theirs else "waiting"], (giver, name)
            model.script.clear()


def attachment(ways, model, provider):
    addresses = {}
    for name, way in ways.items():
        model.will(say("Got it"))
        file = way.ask(attached=f"Payslip of {name}").conversation.files.get()
        addresses[name] = [
            f"/files/{file.pk}",
            f"/documents/{file.document_id}",
            f"/documents/{file.document_id}/download",
            f"/v1/files/{file.pk}/content",
            f"/v1/files/{file.document_id}/content",
        ]
    for sender, reader in permutations(ways, 2):
        # An account holds what its keys bring, and the owner may read what visitors send.
        account = "colleague's" if "colleague" in sender else "owner's"
        if sender != "editor's page" and reader.startswith(account):
            continue
        for address in addresses[sender]:
            status = ways[reader].client.get(address).status_code
            assert status in (302, 401, 404), (sender, reader, address)
    own = addresses["colleague's page"][0]
    assert ways["colleague's page"].client.get(own).getvalue() == b"Payslip of colleague's page"


def uncited_file(ways, model, provider):
    for name, way in ways.items():
        model.will(call("search_knowledge", query="lamp"), say("I cannot say."))
        way.ask("Are you buying a lamp works?")
        assert "Project Heron" in tool_results(model)[0]
        assert bool(re.search("Merger|Heron", way.seen())) == (name in EDITING), name
        # The model would list the files to anyone who asked it to.
        is_editor = ASKERS[name] in ("owner", "editor")
        assert ("list_files" in str(model.asked[-1]["tools"])) == is_editor, name


def thinking(ways, model, provider):
    for pieces in (["<thi", "nk>The floor is 9</th", "ink>No."], ["The floor is 9</think>", "No."]):
        for name, way in ways.items():
            model.will(say(*pieces))
            assert way.ask().answer.text == "No."
            may_see = name in EDITING and isinstance(way, OnPage)
            assert ("floor is 9" in way.seen()) == may_see, name


@pytest.mark.parametrize(
    "private", [memory, sign_ins, always_allow, attachment, uncited_file, thinking]
)
@pytest.mark.heavy
def test_each_asker_gets_their_own_and_no_one_elses(ways, model, provider, private):
    private(ways, model, provider)


@pytest.fixture
def worker():
    """For calls that wait for their answer."""
    done = threading.Event()

    def keep_working():
        with closing(connection):
            while not done.wait(0.02):
                work()

    (thread := threading.Thread(target=keep_working)).start()
    yield
    done.set()
    thread.join()


def test_a_chat_completion_names_its_end_user_and_says_where_to_sign_in(gpt, owner, model, worker):
    key, hello = KeyClient(ApiKey.objects.issue(owner)), [{"role": "user", "content": "Hello"}]

    def ask(user):
        model.script[:] = [call("me"), say("Hello")]
        return key.send("chat/completions", model=gpt.pk, messages=hello, user=user)

    sign_in(Client(), re.search(r"http\S+", ask("ann").json()["error"]["message"])[0])
    assert [ask(user).status_code for user in ("ann", "bo", None)] == [200, 400, 400]


def test_a_threads_run_can_name_its_end_user(gpt, owner, model):
    model.will(call("remember", fact="Likes tea"), say("Noted"))
    KeyClient(ApiKey.objects.issue(owner)).run(gpt, user="ann")
    assert Memory.objects.filter(**Asker.using(ApiKey.objects.get(), digest("ann")).fields).exists()


def test_a_sign_in_address_works_once_for_an_hour_and_cannot_be_altered(ways, model, monkeypatch):
    way = ways["GPT's key, user=ann"]
    model.will(call("me"))
    way.ask()
    address = way.sign_in_address()
    assert Client().get(address[:-3] + "abc").status_code == 400
    with monkeypatch.context() as patch:
        patch.setattr(sign_in_tickets, "LIFE", timedelta(0))
        assert "expired" in Client().get(way.sign_in_address()).text
    other = Client()
    second = way_back(other, address)
    assert sign_in(Client(), address).status_code == 302
    assert Client().get(address).status_code == 400
    assert other.get(second).status_code == 400


def test_one_end_user_cannot_answer_for_another(ways, model, api):
    way = ways["owner's key, user=ann"]
    model.will(call("refund"), say("Refunded"))
    way.ask()
    output = {"type": "function_call_output", "call_id": way.approval["call_id"], "output": "allow"}
    body = {"model": way.gpt.pk, "input": [output], "previous_response_id": way.id, "user": "bo"}
    refused = way.client.send("responses", **body, background=True)
    assert refused.status_code == 400
    assert "another end user" in refused.text
    assert not api.requests
    assert way.allow().answer.text == "Refunded"


@pytest.mark.parametrize("is_branch", [False, True])
def test_a_follow_up_that_names_nobody_stays_its_end_users(ways, owner, model, is_branch):
    way = ways["owner's key, user=ann"]
    Memory.objects.create(gpt=way.gpt, user=owner, text="The owner's secret")
    conversation = way.client.send("conversations").json()["id"]
    model.will(say("Hello"), say("Hello"))
    ann = way.send("Hello", conversation=conversation).asker
    way.naming = {}
    where = {"previous_response_id": way.id} if is_branch else {"conversation": conversation}
    assert way.send("And?", **where).asker == ann
    assert "secret" not in str(model.asked)


def test_a_revoked_key_takes_its_memories_and_its_run_does_not_become_the_owners(ways, model, api):
    way = ways["GPT's key"]
    model.will(call("remember", fact="Likes tea"), call("refund"))
    ApiKey.objects.filter(pk=way.ask().key_id).delete()
    owners = ways["owner's key"]
    owners.id = way.id
    assert "revoked" in owners.allow().error
    assert not api.requests
    assert not Memory.objects.exists()


@pytest.mark.parametrize("by_link", [False, True])
def test_about_you_has_what_a_called_gpt_keeps(gpt, owner, client, model, by_link):
    called = {"kind": "gpt", "name": "expert", "gpt": gpt.pk}
    front = publish(owner, name="Front", functions=[called])
    chat = Chat.visit(front.links.create()) if by_link else Chat.own(client, front)
    model.will(call("expert", message="Hi"), call("remember", fact="Likes tea"), call("refund"))
    model.will(call("me"), say("Done"), say("Done"))
    chat.ask()
    chat.answer("always")
    sign_in(chat.client, OnPage(chat).sign_in_address())
    work()
    about = chat.client.get(f"{chat.path}/you").text
    assert all(kept in about for kept in ("Likes tea", "refund (POST", "Sign out", ">Shop<"))
    gone = chat.client.post(f"{chat.path}/you", dict.fromkeys(("memories", "permits"), "all"))
    assert "Likes tea" not in gone.text
    assert not Memory.objects.exists()
    assert not Permit.objects.exists()


def test_the_account_page_has_what_an_unshared_gpt_keeps(ways, gpt, model):
    way = ways["colleague's page"]
    model.will(call("remember", fact="Likes tea"), call("me"), say("Noted"))
    way.ask()
    sign_in(way.client, way.sign_in_address())
    gpt.shares.all().delete()
    about = way.client.get("/settings/account/you").text
    assert "Likes tea" in about
    assert "127.0.0.1" in about
    assert "Likes tea" not in ways["owner's page"].client.get("/settings/account/you").text
    way.client.post("/settings/account/you", {"memories": "all"})
    assert not Memory.objects.exists()


def test_earlier_attachments_leave_the_gpts_owner_unless_they_have_the_same_file(owner):
    colleague = User.objects.create_user("colleague")
    chat = Conversation.objects.create(user=colleague)
    attached = [document(owner, "a.txt", text) for text in ("Only here", "Theirs too", "Handbook")]
    document(colleague, "b.txt", "Theirs too")
    document(owner, "handbook.txt", "Handbook")
    for file in attached:
        chat.files.create(document=file, size=1)
    migration = import_module("runs.engine.migrations.0003_earlier_runs")
    migration.give_attachments_back(apps, SimpleNamespace(connection=connection))
    contents = [Content.objects.get(document=file) for file in attached]
    assert [content.owner for content in contents] == [colleague, colleague, owner]
    assert contents[1].passages.get().text == "Theirs too"
    assert Content.objects.count() == 3
