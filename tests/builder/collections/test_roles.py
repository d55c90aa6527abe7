"""Who may reach each address of a collection, and of its documents."""

import pytest
from django.db import transaction
from django.test import Client

from builder.accounts.models import User
from builder.collections.urls import one_collection
from builder.knowledge.models import Collection
from tests.support.factories import browser_of, publish
from tests.support.knowledge_collections import read_site

OWNER = {"owner"}
EDITORS = OWNER | {"editor"}
USERS = EDITORS | {"user"}
RULES = {
    "GET ~": USERS,
    "GET ~/files": USERS,
    "GET ~/search": USERS,
    "GET @": USERS,
    "GET @/download": USERS,
    "POST @": EDITORS,
    "GET ~/details": EDITORS,
    "POST ~/details": EDITORS,
    "POST ~/files/upload": EDITORS,
    "POST ~/files/remove": EDITORS,
    "POST ~/files/retry": EDITORS,
    "POST ~/files/<int:member>/replace": EDITORS,
    "POST @/delete": OWNER,
    "POST ~/files/delete": OWNER,
    "GET ~/files/earlier": OWNER,
    "POST ~/files/earlier": OWNER,
    "GET ~/people": OWNER,
    "POST ~/people": OWNER,
    "GET ~/delete": OWNER,
    "POST ~/delete": OWNER,
}


@pytest.fixture
def clients(handbook, client):
    handbook.add({"hr/leave.txt": "Leave is 25 days"})
    found = {"owner": client, "signed out": Client()}
    for name, role in {"editor": "edit", "user": "use", "stranger": "", "admin": ""}.items():
        user = User.objects.create(username=name, is_staff=name == "admin")
        handbook.collection.set_role(user, role)
        found[name] = browser_of(user)
    return found


def admitted(clients, method, path):
    names = set()
    for name, client in clients.items():
        with transaction.atomic():
            reply = client.generic(method, path)
            transaction.set_rollback(True)
        if reply.status_code != 404 and "/sign-in" not in reply.get("Location", ""):
            names.add(name)
    return names


def test_the_rules_name_every_address():
    routes = {rule.split()[1] for rule in RULES}
    assert {f"~/{pattern.pattern}" for pattern in one_collection} <= routes


@pytest.mark.parametrize("everyone", [False, True])
def test_each_address_admits_just_its_roles(handbook, clients, everyone, monkeypatch):
    monkeypatch.setattr("builder.lib.database.release_connection", list)
    Collection.objects.update(everyone=everyone)
    member = handbook.collection.members.get()
    for rule, expected in RULES.items():
        method, path = rule.replace("<int:member>", str(member.pk)).split()
        path = path.replace("~", handbook.path).replace("@", f"/documents/{member.document_id}")
        if everyone and expected == USERS:
            expected = USERS | {"stranger", "admin"}
        assert admitted(clients, method, path) == expected, rule


def test_a_removed_file_opens_only_for_the_owner(handbook, clients):
    document = handbook.collection.documents.get()
    handbook.act("remove", "hr/leave.txt")
    assert admitted(clients, "GET", f"/documents/{document.pk}/download") == OWNER


@pytest.mark.parametrize(
    ("control", "expected"),
    [("Choose a folder", EDITORS), ("Replace\n", EDITORS), ("Delete from this", OWNER)],
)
def test_the_page_offers_only_what_the_role_allows(handbook, clients, control, expected):
    assert {name for name in USERS if control in clients[name].get(handbook.path).text} == expected


@pytest.mark.parametrize(("control", "expected"), [("Encoding", EDITORS), ("for good", OWNER)])
def test_the_panel_offers_only_what_the_role_allows(handbook, clients, control, expected):
    path = f"/documents/{handbook.collection.documents.get().pk}"
    assert {name for name in USERS if control in clients[name].get(path).text} == expected


def test_a_row_of_another_collection_is_out_of_reach(handbook, clients):
    own = Collection.objects.create(owner=User.objects.get(username="stranger"))
    row = handbook.rows()["hr/leave.txt"]
    for action in ("remove", "delete", f"{row}/replace"):
        with handbook.collection.documents.get().content.file.open() as file:
            data = {"rows": row, "file": file}
            clients["stranger"].post(f"/collections/{own.pk}/files/{action}", data)
    assert handbook.rows() == {"hr/leave.txt": row}


def test_someone_who_may_only_use_it_is_told_that_they_may_not_change_it(handbook, clients, owner):
    gpt = publish(owner)
    gpt.set_role(User.objects.get(username="user"), "use")
    for path in (
        f"{handbook.path}/files/upload",
        f"{handbook.path}/sites/new",
        f"/sites/{read_site(handbook.collection).pk}/refresh",
        f"/documents/{handbook.collection.documents.get().pk}",
        f"/gpts/{gpt.pk}/files/upload",
    ):
        for name, words in {"user": "no longer change it", "stranger": "been deleted"}.items():
            assert words in clients[name].post(path, headers={"HX-Request": "true"}).text, path
