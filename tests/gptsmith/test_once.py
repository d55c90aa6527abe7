"""A form that is sent twice creates one thing."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import deepcopy
from datetime import timedelta
from html.parser import HTMLParser

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connection
from django.test import Client
from django.urls import get_resolver
from django.utils import timezone

from builder.accounts.models import ApiKey, Invitation, User
from builder.gpts.models import GPT, Link
from gptsmith import cleanup
from gptsmith.once import middleware
from gptsmith.once.models import Submission
from runs.checks.models import Comparison
from runs.engine.models import Conversation, Run
from tests.support.factories import Chat, publish, work
from tests.support.processes import ROOT
from tests.support.product import PASSWORD, Visitor
from tests.support.servers import say

HTMX = {"HX-Request": "true"}
# What may post with no token, as sending it twice leaves no more than sending it once: the name
# of a URL, or a template whose forms post to the page's own address.
HARMLESS = """
    apply_variant branch cancel_comparison delete_account delete_conversation
    mark_table rename_model resolve_step remove_site detach_collection
    delete_for_good delete_gpt keep_both make_default mark_file rate remove_connection remove_file
    remove_function remove_host remove_model rename_conversation reset_link restore_version
    collections/earlier.html
    delete_collection_files remove_collection_files retry_collection_files
    retry_indexing revoke revoke_key save_as_check save_draft set_language
    set_picture sign_out test_model undo upload_checks withdraw

    accounts/account.html accounts/reset_password.html accounts/sign_in.html chat/personal.html
    checks/form.html flows/form.html functions/choice.html functions/http.html functions/mcp.html
    functions/mcp_oauth.html functions/network.html functions/openapi.html functions/samples.html
    functions/services.html knowledge/extracted.html knowledge/settings.html
    gpts/people.html providers/builtin.html providers/choices.html knowledge/attach.html
"""


class Posting(HTMLParser):
    """Where each form or button of a template posts, and whether it has a token."""

    def __init__(self, name, source):
        super().__init__()
        self.name, self.found, self.form = name, [], None
        source = re.sub(r"{% url ['\"](\w+)['\"].*?%}", r"url:\1", source)
        source = source.replace("{% once %}", "<input once>").replace("{% once_button %}", "once")
        self.feed(re.sub(r"{%.*?%}|{{.*?}}", " ", source))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        address = attrs.get("hx-post") or attrs.get("action") or ""
        target = address[4:] if address.startswith("url:") else self.name
        posts = "hx-post" in attrs or attrs.get("method") == "post"
        # Such as Test, these send their form to its own view, for less than saving it.
        is_aside = self.form and self.form["target"] == target
        if posts and not is_aside:
            self.found.append({"target": target, "covered": "once" in attrs})
            if tag == "form":
                self.form = self.found[-1]
        elif self.form and "once" in attrs:
            self.form["covered"] = True

    def handle_endtag(self, tag):
        if tag == "form":
            self.form = None


def targets(covered):
    folder = ROOT / "templates"
    return {
        form["target"]
        for path in folder.rglob("*.html")
        for form in Posting(path.relative_to(folder).as_posix(), path.read_text()).found
        if form["covered"] == covered
    }


def public_names(patterns):
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from public_names(pattern.url_patterns)
        elif not getattr(pattern.callback, "login_required", True):
            yield pattern.name


def test_every_form_has_a_token_or_is_listed_as_harmless():
    """Put {% once %} into a new form that creates something. List any other in HARMLESS."""
    assert targets(covered=False) == set(HARMLESS.split())
    assert targets(covered=True) & set(public_names(get_resolver().url_patterns)) <= (
        middleware.PUBLIC
    )


def token(page, near):
    """The first token after this text."""
    return re.search(r'name="once" value="(\w+)"', page.text[page.text.index(near) :])[1]


def essence(reply):
    headers = [reply.get(name) for name in ("Location", "HX-Redirect", "HX-Push-Url")]
    return reply.status_code, headers, reply.text


def at_once(client, path, data, count=6):
    together = threading.Barrier(count)

    def post(_):
        tab = Client()
        tab.cookies = deepcopy(client.cookies)
        together.wait()
        with closing(connection):
            return tab.post(path, data)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(post, range(count)))


COMPARE = {"go": "1", "architectures": "single", "models": "scripted", "repeats": "1"}
# The page, where its form posts, what is typed, and what it creates.
FORMS = {
    "Build it": ("/", "/describe", {"text": "Sell lamps"}, GPT),
    "new GPT": ("/", "/gpts/new", {}, GPT),
    "example": ("/", "/examples/researcher", {}, GPT),
    "duplicate": ("~edit", "~duplicate", {}, GPT),
    "link": ("~links", "~links", {}, Link),
    "Compare": ("~checks", "~checks/compare", COMPARE, Comparison),
    "key": ("/settings/keys", "/settings/keys", {"name": "Mine"}, ApiKey),
    "invitation": ("/settings/people", "/settings/invitations", {}, Invitation),
    "first message": ("/g/ID", "/g/ID", {"text": "Hello"}, Conversation),
}


@pytest.fixture
def gpt(admin, model):
    return publish(admin, checks=[{"ask": "Hi", "contains": "Hi"}])


@pytest.mark.parametrize("form", FORMS)
def test_a_form_sent_six_times_at_once_and_then_again_creates_one_thing(client, gpt, form):
    *addresses, typed, table = FORMS[form]
    page, path = (a.replace("~", "/gpts/ID/").replace("ID", gpt.pk) for a in addresses)
    near = {"key": "card stack", "first message": "composer"}.get(form, f'"{path}"')
    data, before = typed | {"once": token(client.get(page), near)}, table.objects.count()
    replies = [*at_once(client, path, data), client.post(path, data)]
    assert table.objects.count() == before + 1
    assert replies[0].status_code < 400
    assert all(essence(reply) == essence(replies[0]) for reply in replies)

    client.post(path, typed | {"once": token(client.get(page), near)})
    client.post(path, typed)
    client.post(path, typed)
    assert table.objects.count() == before + 4


def test_the_checks_at_publish_run_once(client, gpt):
    draft = {"name": "Renamed", "max_steps": 5, "publish": "1"}
    dialog = client.post(f"/gpts/{gpt.pk}/save", draft, headers=HTMX)
    path = f"/gpts/{gpt.pk}/checks/gate"
    replies = at_once(client, path, {"once": token(dialog, path)})
    assert all(Comparison.objects.get().pk in reply.text for reply in replies)


def test_a_visitor_sends_rewords_and_retries_once(gpt, model):
    model.will(*[say("Hi")] * 3)
    chat = Chat.visit(gpt.links.create())

    def twice(path, **data):
        for _ in range(2):
            assert chat.client.post(path, data | {"once": "a"}).status_code == 200
            work()
        return Run.objects.latest("created_at")

    run = twice(chat.path, text="Hello")
    run = twice(f"/messages/{run.answer.parent_id}/reword", text="Hullo")
    twice(f"/runs/{run.pk}/retry")
    assert Conversation.objects.count() == 1
    assert len(model.asked) == 3


def test_an_account_is_made_once_with_no_error_page(admin):
    path = f"/join/{Invitation.objects.issue(admin, admin=False)}"
    data = {"username": "kim", "password1": PASSWORD, "password2": PASSWORD}
    data["once"] = token(Client().get(path), "<form")
    assert {reply.status_code for reply in at_once(Client(), path, data)} == {302}
    assert User.objects.filter(username="kim").count() == 1


def test_a_refused_form_can_be_sent_again_as_it_is_or_corrected(client, owner):
    gpt = GPT.objects.create(owner=owner, draft={"name": "Shop"})
    assert client.post(f"/gpts/{gpt.pk}/links", {"once": "a"}).status_code == 400
    gpt.publish()
    assert client.post(f"/gpts/{gpt.pk}/links", {"once": "a"}).status_code == 200
    for tokens in ("-1", "5"):
        client.post("/settings/keys", {"once": "a", "daily_tokens": tokens})
    assert Link.objects.count() == 1
    assert ApiKey.objects.get().daily_tokens == 5


def test_a_repeat_has_the_notices_of_a_reply_that_the_browser_dropped(client, gpt):
    def send():
        files = SimpleUploadedFile("a.exe", b"")
        return client.post("/describe", {"once": "a", "text": "Lamps", "files": files})

    send()
    del client.cookies["messages"]
    assert "a.exe" in client.get(send()["Location"]).text


def test_a_reply_goes_only_to_whoever_sent_the_form(client, owner):
    def key():
        return re.search(r"sk-gs-\w+", client.post("/settings/keys", {"once": "a"}).text)[0]

    mine = key()
    client.logout()
    assert "sign-in" in client.post("/settings/keys", {"once": "a"})["Location"]
    client.force_login(User.objects.create_user("other"))
    assert key() != mine


def test_a_late_repeat_shows_no_key_and_makes_none(client, owner):
    def send(**options):
        return client.post("/settings/keys", {"once": "a"}, follow=True, **options)

    send()
    Submission.objects.update(created_at=timezone.now() - timedelta(hours=1))
    page = send()
    assert page.status_code == 200
    assert "sent before" in page.text
    assert "sk-gs-" not in page.text
    cleanup.tidy()
    assert Submission.objects.get().sealed_reply is None
    assert "sent before" in send(headers=HTMX).text
    assert ApiKey.objects.count() == 1
    Submission.objects.update(created_at=timezone.now() - timedelta(days=8))
    cleanup.tidy()
    assert not Submission.objects.exists()


def test_a_reply_that_cannot_be_kept_is_still_given(client, owner, monkeypatch):
    def fail(*args):
        raise OperationalError("disk I/O error")

    monkeypatch.setattr(middleware.queries, "store_reply", fail)
    assert "sk-gs-" in client.post("/settings/keys", {"once": "a"}).text
    monkeypatch.setattr(middleware.queries, "claim", fail)
    assert client.post("/settings/keys", {"once": "b"}).status_code == 503


def test_a_stranger_stores_nothing_with_a_token(transactional_db, client):
    assert client.post("/language", {"language": "en", "once": "a"}).status_code == 302
    assert not Submission.objects.exists()


def test_two_processes_make_one_conversation(app, model_server, redis_url):
    model_server.will(say("Hi"))
    app.env["REDIS_URL"] = redis_url
    visitor = Visitor(app.use(model_server).serve().share())
    app.spawn("serve", "--no-worker", "--port", "0", until="is running at")
    other = re.findall(r"running at (http\S+)/ ", app.log)[-1]
    links = [visitor.link, visitor.link.replace(app.url, other)] * 4
    with ThreadPoolExecutor(len(links)) as pool:
        replies = pool.map(lambda to: visitor.http.post(to, data={"text": "A", "once": "a"}), links)
    assert len({reply.headers["HX-Push-Url"] for reply in replies}) == 1
