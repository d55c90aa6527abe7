"""One of everything that a URL can name, for the tests that try every URL."""

import re

import pytest
from django.core.files.base import ContentFile
from django.test import Client

from builder.accounts.models import User
from builder.gpts import pictures
from builder.knowledge.tasks import read_files
from builder.providers.models import Model
from runs.checks import runner
from runs.checks.draft_checks import key_of
from runs.engine.models import Source, Step
from tests.support.access import ANYONE, SIGNED_IN
from tests.support.factories import Chat, document, function, publish
from tests.support.servers import say, say_json
from tests.support.site_rows import crawled_site


@pytest.fixture
def world(owner, model, api, monkeypatch):
    """A client for each kind of person, and a function that turns a route into a real path.

    The function's `holder` is the person whose chat the path is to name.
    """
    monkeypatch.setattr("builder.knowledge.models.Index.wipe_traces", list)
    file = document(owner, "a.txt", "Lamps")
    gpt = publish(
        owner,
        knowledge=[file.pk],
        functions=[function(api)],
        checks=[{"ask": "Hi", "contains": "Hi"}],
        architecture={"kind": "single"},
    )
    link = gpt.links.create(attach_megabytes=1)
    clients = {who: Client() for who in ANYONE}
    for who in SIGNED_IN:
        user = User.objects.get_or_create(username=who, defaults={"is_staff": who == "admin"})[0]
        clients[who].force_login(user)
        if who in ("editor", "user"):
            gpt.shares.create(user=user, can_edit=who == "editor")
    clients["visitor"].get(link.path)
    monkeypatch.setattr("runs.engine.attachments.read_files.delay", read_files)
    model.will(*[say("Lamps [1]")] * 4, say_json(description="A"))
    runs = {
        who: Chat(clients[who], link.path if who == "visitor" else f"/g/{gpt.pk}").ask(
            "Lamps?", {"b.bin": b"\0"}
        )
        for who in ("owner", "editor", "user", "visitor")
    }
    Chat(clients["owner"], f"/g/{gpt.pk}/create").ask()
    pictures.default_storage.save(pictures.path("p"), ContentFile(b"x"))
    comparison = runner.begin(gpt, [gpt.spec], 1)
    site = crawled_site(owner, url=api.url)
    for who, role in (("editor", "edit"), ("user", "use")):
        site.collection.set_role(User.objects.get(username=who), role)

    def address(route, holder="owner"):
        run = runs["visitor" if route == "c/<pk>/read" else holder]
        step = Step.objects.get(name="edit_draft") if "undo" in route else run.steps.last()
        pks = {
            **dict.fromkeys(("g", "gpts", "oauth"), gpt.pk),
            "settings": owner.pk if "people" in route else model_pk(route),
            "documents": file.pk,
            "comparisons": comparison.pk,
            "c": run.conversation_id,
            "runs": run.pk,
            "messages": run.answer.parent_id,
            "steps": step.pk,
            "sources": Source.objects.filter(step__run=run).first().pk,
            "files": run.conversation.files.get().pk,
            "sites": site.pk,
            "collections": site.collection_id,
        }
        values = {
            "pk": pks.get(route.partition("/")[0]),
            "token": link.token,
            "link": link.pk,
            "document": file.pk,
            "function": gpt.spec.functions[0].id,
            "key": key_of(gpt.spec.checks[0]),
            "step": step.pk,
            "name": "p" if "pictures" in route else "office-faq",
            "number": int("versions" in route),
        }
        filled = re.sub(r"<(?:\w+:)?(\w+)>", lambda m: str(values.get(m[1], 0)), route)
        return "/v1" if route.startswith("^") else f"/{filled}"

    return clients, address


def model_pk(route):
    model = Model.objects.get()
    return model.connection_id if "connections" in route else model.pk
