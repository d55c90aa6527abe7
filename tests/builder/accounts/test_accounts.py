import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from builder.accounts.models import Invitation, Tally, User
from tests.support.product import PASSWORD


def join(link, name):
    return Client().post(link, {"username": name, "password1": PASSWORD, "password2": PASSWORD})


def sign_in(password, address="127.0.0.1", name="owner"):
    form = {"username": name, "password": password}
    return Client(REMOTE_ADDR=address).post("/sign-in", form).status_code


def test_the_first_link_makes_one_admin_and_a_restart_replaces_it(db):
    stale, fresh = (f"/join/{Invitation.objects.for_first_admin()}" for _ in range(2))
    replies = [join(stale, "a"), join(fresh, "b"), join(fresh, "c")]
    assert [reply.status_code for reply in replies] == [404, 302, 404]
    assert list(User.objects.values_list("username", "is_staff")) == [("b", True)]


def test_an_invitation_makes_a_plain_user_and_survives_a_mistake(client, admin):
    link = re.search(r"/join/[\w-]+", client.post("/settings/invitations").text)[0]
    assert "already exists" in join(link, "OWNER").text
    join(link, "茶客")
    assert not User.objects.get(username="茶客").is_staff


def test_an_invitation_expires(admin):
    token = Invitation.objects.issue(admin, admin=False)
    Invitation.objects.update(created_at=timezone.now() - timedelta(days=8))
    assert join(f"/join/{token}", "late").status_code == 404


def test_guessing_is_limited_without_locking_the_person_out(owner):
    assert [sign_in("wrong", name=name) for name in ["owner", "OWNER"] * 3] == [200] * 5 + [429]
    assert sign_in(PASSWORD) == 429
    assert {sign_in(PASSWORD, "127.0.0.2", "Owner") for _ in range(7)} == {302}
    Tally.objects.update(ends_at=timezone.now())
    assert sign_in(PASSWORD) == 302


def test_a_reset_link_works_once_with_no_mail(client, admin):
    person = User.objects.named("forgetful")
    link = re.search(r"/reset/[\w/-]+", client.post(f"/settings/people/{person.pk}/reset").text)[0]
    browser = Client()
    browser.post(browser.get(link).url, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert sign_in(PASSWORD, name="forgetful") == 302
    assert "no longer works" in Client().get(link).text


@pytest.mark.parametrize(
    "path",
    [
        "models",
        "models/1/test",
        "connections/new",
        "downloads/Qwen3-1.7B",
        "people/1/reset",
        "invitations",
        "network",
    ],
)
def test_settings_are_for_admins(client, owner, path):
    assert client.post(f"/settings/{path}").status_code == 403
    assert Client().post(f"/settings/{path}").url.startswith("/sign-in")


def test_a_signed_out_editor_is_told_and_not_redirected(db):
    assert Client().post("/gpts/x/save", headers={"HX-Request": "true"}).status_code == 401
