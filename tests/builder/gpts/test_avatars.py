"""What stands for a GPT that has no picture."""

import re
from collections import Counter
from itertools import combinations

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from builder.accounts.models import User
from builder.gpts.avatars import COLOURS, colour, initial
from builder.gpts.models import GPT
from runs.engine.models import Conversation
from tests.support.factories import Chat, publish

AVATAR = re.compile(r'data-colour="(\w+)"[^>]*>\s*(\S+)')
FAMILY = "👨\u200d👩\u200d👧"
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"


def avatars(response):
    return AVATAR.findall(response.text)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("shop bot", "S"),
        ('  "Quoted"', "Q"),
        ("“退货”客服", "退"),
        ("《员工手册》", "员"),
        ("¿qué?", "Q"),
        ("#1 helper", "1"),
        ("* notes", "N"),
        ("24/7 desk", "2"),
        ("e\u0301cole", "E\u0301"),
        ("ßeta", "ß"),
        ("\u200b\u3164\u202eBot", "B"),
        ("किताब", "कि"),
        ("𠮷野家", "𠮷"),
        ("Acme™ help", "A"),
        ("©\ufe0f Acme", "A"),
        ("★ Stars", "S"),
        ("☀\ufe0e Sun", "S"),
        ("?!", ""),
        ("", ""),
    ],
)
def test_the_initial_is_the_first_letter_or_digit(name, expected):
    assert initial(name) == expected


@pytest.mark.parametrize("emoji", ["🍵", FAMILY, "🇨🇳", SCOTLAND, "👍🏽", "✌🏿", "1️⃣", "#️⃣", "❤️"])
@pytest.mark.parametrize("name", ["{} Shop", "Shop {}", "“店{}铺” 🎉", "{}🇫🇷"])
def test_an_emoji_anywhere_in_the_name_is_taken_whole(name, emoji):
    assert initial(name.format(emoji)) == emoji


def test_a_symbol_that_is_text_by_default_is_drawn_as_an_emoji():
    assert initial("☀ Weather") == "☀\ufe0f"


def test_names_that_begin_alike_seldom_share_a_colour():
    assert len({colour(name) for name in ("Shop bot", "Shop help", "Staff handbook")}) == 3
    endings = ["bot", "help", "desk", "FAQ", "客服", "助手", "1", "2", "3", "(copy)", "orders"]
    pairs = list(combinations([colour(f"Shop {ending}") for ending in endings], 2))
    assert sum(one == other for one, other in pairs) < 0.15 * len(pairs)


def test_the_colours_are_used_about_equally():
    counts = Counter(colour(f"客服 {number}") for number in range(2400))
    assert counts.keys() == set(COLOURS)
    assert max(counts.values()) < 1.5 * min(counts.values())


def test_a_gpt_has_one_avatar_on_every_page(client, owner, model):
    gpt = publish(owner, name="“退货”客服")
    expected = (colour("“退货”客服"), "退")
    link = gpt.links.create(origins="https://shop.example")
    embedded = f"/e/{link.token}/{'0' * 32}{link.path}"
    paths = ["/", "/explore", f"/g/{gpt.pk}", link.path, embedded]
    for path in [f"/gpts/{gpt.pk}/edit", f"/gpts/{gpt.pk}/insights", *paths]:
        shown = {avatar for avatar in avatars(client.get(path)) if avatar[1] == "退"}
        assert shown == {expected}, path


@pytest.mark.parametrize("name", ["Shop", "123", "null"])
def test_a_conversation_has_its_gpts_avatar_when_new_listed_and_renamed(client, owner, model, name):
    chat = Chat.own(client, publish(owner, name=name))
    expected = [(colour(name), initial(name))]
    assert avatars(chat.post()) == expected
    assert avatars(client.get("/conversations")) == expected
    assert avatars(client.post(f"/c/{chat.conversation}/rename", {"title": "Mine"})) == expected


def test_the_sidebar_shows_nothing_of_a_draft_or_of_a_gpt_that_is_no_longer_shared(owner, model):
    gpt = publish(owner, name="Shop")
    gpt.set_role(user := User.objects.create_user("friend"), "use")
    (friend := Client()).force_login(user)
    Chat.own(friend, gpt).post()
    with gpt.editing() as spec:
        spec.name = "Private"
    assert avatars(friend.get("/conversations")) == [(colour("Shop"), "S")]
    gpt.set_role(user, "")
    assert avatars(friend.get("/conversations")) == []
    GPT.objects.all().delete()
    assert 'class="entry"' in friend.get("/conversations").text


def test_the_sidebar_takes_as_many_queries_for_many_gpts_as_for_one(client, owner):
    counts = []
    for names in (["One"], ["Two", "Three", "Four"]):
        for name in names:
            Conversation.objects.create(user=owner, gpt=publish(owner, name=name), title="Hi")
        with CaptureQueriesContext(connection) as made:
            listed = client.get("/conversations")
        counts.append(len(made))
    assert len(avatars(listed)) == 4
    assert counts[0] == counts[1]
