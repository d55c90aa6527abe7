import re

import pytest

from builder.accounts.models import User
from builder.gpts.models import Link
from tests.support.factories import Chat, publish


@pytest.fixture
def link(owner):
    return publish(owner).links.create()


def change(client, link, **fields):
    return client.post(f"/gpts/{link.gpt_id}/links/{link.pk}/limits", fields)


def test_a_link_is_numbered_until_it_is_named(client, link):
    second = link.gpt.links.create()
    client.post(f"/gpts/{link.gpt_id}/links/{link.pk}/revoke")
    assert second.title == "Link 2"
    change(client, second, name=" <b>Shop</b>  window ")
    assert "&lt;b&gt;Shop&lt;/b&gt; window" in client.get(f"/gpts/{link.gpt_id}/links").text
    assert "window" not in Chat.visit(second).client.get(second.path).text
    assert change(client, second, name="").json()["values"]["name"] == "Link 2"


def test_one_limit_is_saved_alone_and_summed_up(client, link):
    change(client, link, version=link.gpt.published_id, last_day="2020-05-04")
    summary = change(client, link, attach_megabytes="5").json()["texts"]["limits"]
    assert summary == (
        "Ended on May 4, 2020 · 500,000 tokens a day · 5 MB of attachments · Always use version 1"
    )


@pytest.mark.parametrize(
    "fields",
    [
        {"name": "x" * 61},
        {"name": "a\0"},
        {"daily_tokens": ""},
        {"runs_at_once": "0"},
        {"last_day": "0202-01-01"},
        {"last_day": "soon"},
        {"version": "99999"},
        {"origins": "shop.example; script-src *"},
        {"origins": " ".join(f"s{number}.example" for number in range(150))},
    ],
)
def test_bad_input_changes_nothing(client, link, fields):
    before = Link.objects.values().get()
    assert change(client, link, **fields).status_code == 400
    assert Link.objects.values().get() == before


def test_a_link_that_was_revoked_elsewhere_is_not_called_saved(client, link):
    client.post(f"/gpts/{link.gpt_id}/links/{link.pk}/revoke")
    assert "has been revoked" in change(client, link, name="Late").text


@pytest.mark.parametrize(
    ("username", "role", "words"),
    [
        ("nobody", "use", "Nobody has"),
        ("Owner", "use", "That is you"),
        (" ", "use", "Type the username"),
        ("bob", "boss", "valid choice"),
    ],
)
def test_a_person_who_cannot_be_added_is_explained(client, link, username, role, words):
    User.objects.create_user("bob")
    form = {"username": username, "role": role, "add": ""}
    assert words in client.post(f"/gpts/{link.gpt_id}/people", form).text
    assert not link.gpt.shares.exists()


def test_the_chinese_dialog_has_no_space_between_sentences(client, link):
    with link.gpt.editing() as spec:
        spec.name = "Changed"
    page = client.get(f"/gpts/{link.gpt_id}/links", headers={"Accept-Language": "zh-CN"}).text
    assert "分享" in page
    assert not re.search(r"。\s+[^<\s]", page)
