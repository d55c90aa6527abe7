"""Who may reach each URL. A URL that is not in the table fails the test."""

import re
from copy import deepcopy

import pytest
from django.core.files.base import ContentFile
from django.db import transaction
from django.test import Client
from django.urls import get_resolver

from builder.accounts.models import User
from builder.gpts import pictures
from builder.knowledge.tasks import read_files
from builder.providers.models import Model
from runs.checks import runner
from runs.checks.views.checks import _key
from runs.engine.models import Source, Step
from tests.support.factories import Chat, document, function, publish
from tests.support.servers import call, say

ANYONE = {"admin", "owner", "editor", "user", "visitor", "stranger"}
SIGNED_IN = ANYONE - {"visitor"}
# Each key is who gets past the door. The chats, files and comparison are the owner's own.
TABLE = {
    frozenset(ANYONE): """
        healthz sign-in language pictures/<slug:name>.webp s/<token> s/<token>/you conversations
        oauth/done
    """,
    frozenset(SIGNED_IN): """
        / sign-out explore bring describe gpts/new examples/<name> settings/account settings/keys
        settings/account/export settings/account/delete settings/keys/<int:pk>/revoke
        settings/search/retry settings/account/you
    """,
    frozenset({"admin"}): """
        settings/people settings/people/<int:pk> settings/people/<int:pk>/reset
        settings/invitations settings/invitations/<int:pk>/withdraw settings/models
        settings/models/<int:pk>/test settings/models/<int:pk>/size
        settings/models/<int:pk>/default settings/models/<int:pk>/remove settings/connections/new
        settings/connections/<int:pk> settings/connections/<int:pk>/remove settings/tools
        settings/network settings/network/<int:pk> settings/network/<int:pk>/remove settings/search
    """,
    frozenset({"owner", "editor", "user"}): "g/<pk> g/<pk>/you",
    frozenset({"owner", "editor"}): """
        g/<pk>/preview g/<pk>/create documents/<pk> documents/<pk>/download
        ~edit ~save ~picture ~files ~files/upload ~files/web ~files/paste ~files/search
        ~files/earlier ~files/<document>/remove ~files/<document>/mark ~functions/new
        ~functions/<function> ~functions/<function>/remove ~flow ~versions ~versions/<int:number>
        ~api ~checks ~checks/new ~checks/upload ~checks/compare ~checks/gate ~checks/<key>
        ~export ~duplicate ~files/<document>/keep-both
    """,
    frozenset({"owner"}): """
        ~delete ~people ~insights ~links ~links/<int:link>/limits ~links/<int:link>/revoke
        documents/<pk>/delete c/<pk>/read runs/<pk>/check steps/<pk>/sent steps/<pk>/undo
        comparisons/<pk> comparisons/<pk>/cancel comparisons/<pk>/csv
        comparisons/<pk>/<int:variant> comparisons/<pk>/<int:variant>/apply
        comparisons/<pk>/<int:variant>/<int:number> sources/<int:pk>/file
    """,
    # These are tried on a chat of each person in turn, which only that person reaches.
    "theirs": """
        c/<pk> c/<pk>/rename c/<pk>/delete c/<pk>/older c/<pk>/markdown messages/<pk>/reword
        messages/<pk>/show runs/<pk>/stream runs/<pk>/stop runs/<pk>/retry runs/<pk>/rate
        runs/<pk>/steps/<step>/<int:attempts> sources/<int:pk> files/<pk>
    """,
    # With no valid token or state, or with a thing that does not exist, nobody gets anything.
    frozenset(): """
        join/<token> settings/downloads/<name> sources/<int:pk>/page oauth/steps/<step>
        oauth/gpts/<pk>/<function> ^v1(?:/|$)
    """,
}
# They answer anyone with a page that says the token is not valid.
TOKENS = {"reset/<uidb64>/<token>", "oauth/callback", "oauth/tickets/<ticket>"}
RULES = {
    route.replace("~", "gpts/<pk>/").strip("/"): who
    for who, routes in TABLE.items()
    for route in routes.split()
}


def routes(patterns, prefix=""):
    for pattern in patterns:
        if hasattr(pattern, "url_patterns"):
            yield from routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield prefix + str(pattern.pattern)


def admitted(client, path):
    """What a request changes is rolled back, and so is signing out."""
    with transaction.atomic():
        cookies = deepcopy(client.cookies)
        reply = client.get(path)
        reply = client.post(path) if reply.status_code == 405 else reply
        transaction.set_rollback(True)
    client.cookies.update(cookies)
    to_sign_in = "/sign-in?next=" in reply.get("Location", "")
    return reply.status_code not in (401, 403, 404) and not to_sign_in


@pytest.fixture
def world(owner, model, api, monkeypatch):
    monkeypatch.setattr("builder.knowledge.models.Index.wipe_traces", list)
    file = document(owner, "a.txt", "Lamps")
    gpt = publish(
        owner,
        knowledge=[file.pk],
        functions=[function(api)],
        checks=[{"ask": "Hi", "contains": "Hi"}],
        architecture={"kind": "single"},
    )
    link, clients = gpt.links.create(attach_megabytes=1), {who: Client() for who in ANYONE}
    for who in SIGNED_IN:
        user = User.objects.get_or_create(username=who, defaults={"is_staff": who == "admin"})[0]
        clients[who].force_login(user)
        if who in ("editor", "user"):
            gpt.shares.create(user=user, can_edit=who == "editor")
    clients["visitor"].get(link.path)
    monkeypatch.setattr("runs.engine.attachments.read_files.delay", read_files)
    model.will(*[say("Lamps [1]")] * 4, call("edit_draft", description="A"), say("Done"))
    runs = {
        who: Chat(clients[who], link.path if who == "visitor" else f"/g/{gpt.pk}").ask(
            "Lamps?", {"b.bin": b"\0"}
        )
        for who in ("owner", "editor", "user", "visitor")
    }
    Chat(clients["owner"], f"/g/{gpt.pk}/create").ask()
    pictures.default_storage.save(pictures.path("p"), ContentFile(b"x"))
    comparison = runner.begin(gpt, [gpt.spec], 1)

    def address(route, holder="owner"):
        run = runs["visitor" if route == "c/<pk>/read" else holder]
        said = Step.objects.get(name="edit_draft") if "undo" in route else run.steps.last()
        pks = {
            **dict.fromkeys(("g", "gpts", "oauth"), gpt.pk),
            "settings": owner.pk if "people" in route else model_pk(route),
            "documents": file.pk,
            "comparisons": comparison.pk,
            "c": run.conversation_id,
            "runs": run.pk,
            "messages": run.answer.parent_id,
            "steps": said.pk,
            "sources": Source.objects.filter(step__run=run).first().pk,
            "files": run.conversation.files.get().pk,
        }
        values = {
            "pk": pks.get(route.partition("/")[0]),
            "token": link.token,
            "link": link.pk,
            "document": file.pk,
            "function": gpt.spec.functions[0].id,
            "key": _key(gpt.spec.checks[0]),
            "step": said.pk,
            "name": "p" if "pictures" in route else "office-faq",
            "number": int("versions" in route),
        }
        filled = re.sub(r"<(?:\w+:)?(\w+)>", lambda m: str(values.get(m[1], 0)), route)
        return "/v1" if route.startswith("^") else f"/{filled}"

    return clients, address


def model_pk(route):
    model = Model.objects.get()
    return model.connection_id if "connections" in route else model.pk


def test_every_url_admits_just_those_in_the_table(world):
    clients, address = world
    every = set(routes(get_resolver().url_patterns))
    api = {route for route in every if route.startswith("v1/")} - {"v1/openapi.json"}
    assert every - api - TOKENS - {"v1/openapi.json"} == RULES.keys()
    wrong = {}
    for route, rule in RULES.items():
        for holder in ("owner", "editor", "user", "visitor") if rule == "theirs" else ["owner"]:
            path = address(route, holder)
            found = {who for who, client in clients.items() if admitted(client, path)}
            if found != ({holder} if rule == "theirs" else rule):
                wrong[route, holder] = found
    assert not wrong
    # Signing in opens nothing of the API, which takes keys.
    assert not [r for r in api if admitted(clients["owner"], "/" + re.sub("<.*?>", "x", r))]
