"""A flow searches a follow-up with what it refers to, and a new question as it stands."""

import re

import pytest

from builder.knowledge import questions
from tests.support.factories import Chat, document, prompt_messages, publish
from tests.support.servers import say

FACTS = [
    "A museum ticket costs 20 euros for adults. Children pay 8 euros at the museum desk.",
    "The wifi password is heron42.",
    "Parking costs 3 euros an hour.",
    *(f"Children and children's {thing}: ask for children." for thing in "abcdefg"),
    "博物馆门票成人八十元，儿童三十元。",
    "无线网络密码是 heron43。",
    *(f"儿童{thing}，儿童专用。" for thing in ("餐", "椅", "书", "车", "床", "区", "杯")),
]
TICKET = "How much is a museum ticket?"


@pytest.fixture
def best_after(client, owner, model):
    """Holds a conversation on a single call, and returns the best source for its last message."""
    files = [document(owner, f"{number}.txt", text).pk for number, text in enumerate(FACTS)]

    def converse(*messages, architecture=None):
        gpt = publish(owner, knowledge=files, architecture=architecture or {"kind": "single"})
        chat = Chat.own(client, gpt)
        for message in messages:
            model.will(say("Yes"))
            chat.ask(message)
        assert len(model.asked) == len(messages)
        best = re.search(r"\.txt:\n(.*)", prompt_messages(model)[-1])
        return best[1] if best else prompt_messages(model)[-1]

    return converse


@pytest.mark.parametrize(
    ("messages", "wanted"),
    [
        ([TICKET, "and for children?"], "8 euros"),
        ([TICKET, "Thanks", "And for adults?", "What about children?"], "8 euros"),
        ([TICKET, "Why is that?"], "20 euros"),
        (["博物馆门票多少钱？", "那儿童呢？"], "三十元"),
        ([TICKET, "What is the wifi password?"], "heron42"),
        ([TICKET, "And what is the wifi password?"], "heron42"),
        ([TICKET, "Parking?"], "3 euros"),
        ([TICKET, "How many moons has Mars?"], "Nothing relevant"),
        (["博物馆门票多少钱？", "无线网络密码是什么？"], "heron43"),
        (["博物馆门票多少钱？", "那无线网络密码呢？"], "heron43"),
    ],
)
def test_the_best_source_is_about_what_is_meant(best_after, messages, wanted):
    assert wanted in best_after(*messages)


def test_a_builders_own_search_of_the_question_follows_it_too(best_after):
    steps = [
        {"name": "found", "kind": "search", "text": "prices {{question}}"},
        {"name": "reply", "kind": "reply", "write": True, "text": "{{found}}"},
    ]
    architecture = {"kind": "single", "steps": steps}
    assert "8 euros" in best_after(TICKET, "and for children?", architecture=architecture)


@pytest.mark.parametrize(
    "message",
    ["Hello", "谢谢", "When does the night bus leave the station?", "夜间巴士几点从火车站出发？"],
)
def test_a_greeting_or_a_whole_question_is_searched_once(message):
    assert questions.referent(message, [TICKET]) == ""


def test_a_long_series_keeps_its_subject_and_its_end():
    earlier = ["Where can I park my car?", TICKET, "And a?", "And b?", "And c?"]
    assert questions.referent("And d?", earlier) == f"{TICKET} And b? And c?"
