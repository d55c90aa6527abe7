"""A flow searches a follow-up with what it refers to, and a new question as it stands."""

import re

import pytest

from builder.knowledge import follow_ups, questions, topics
from builder.providers.models import Model
from tests.support.factories import Chat, document, prompt_messages, publish
from tests.support.hits import paragraphs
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
def test_a_greeting_or_a_whole_question_is_searched_once(db, message):
    queries = []

    def search(document_ids, query):
        queries.append(query)
        return []

    follow_ups.find(search, [], message, message, questions.referent(message, [TICKET]))
    assert queries == [message]


def test_a_long_series_keeps_its_subject_and_its_end():
    series = [f"And {letter}?" for letter in "abcdefg"]
    referent = questions.referent("And h?", ["Where can I park my car?", TICKET, *series])
    assert referent.split("\n") == [TICKET, *series[-5:]]


def manual(title, warranty, power, words=("Warranty", "Power")):
    return f"# {title}\n\n## {words[0]}\n\n{warranty}\n\n## {words[1]}\n\n{power}"


SHOP = [
    manual("Aurora kettle K200", "A warranty of 2 years.", "2200 W."),
    manual("Aurora kettle K300", "A warranty of 3 years.", "3000 W."),
    manual("Ember toaster", "Guaranteed against all faults of making for 5 years.", "1600 W."),
    manual("Breeze fan", "The warranty is a long warranty of 1 year.", "45 W."),
    manual("极光电水壶", "保修二年，保修卡。", "二千瓦。", ("保修", "功率")),
    manual("暖焰烤面包机", "自购买之日起五年。", "一千瓦。", ("保修", "功率")),
    *(
        f"# Travel {year}\n\n## Hotels\n\nThe cap is £{year % 100}0.\n\n## Meals\n\n£{year % 100}."
        for year in (2023, 2024, 2025)
    ),
    "# Shop\n\n## Delivery\n\nDelivery costs £4.\n\n## Pottery\n\nThe pottery workshop is £40.",
    "# Kestrel report 2021\n\nRevenue was £21m, and £20m in 2020.",
    "# Osprey report 2020\n\nRevenue was £70m.",
    "# Museum\n\n## Tickets\n\nA ticket is £20, and £8 for students.",
    "# Students' menu\n\nStudents like soup.",
    *(f"# Toy {letter}\n\n## Safety\n\nKeep away from children." for letter in "XYZ"),
]


@pytest.fixture
def sources_after(client, owner, model):
    """Holds a conversation about the shop, and returns the sources for its last message."""
    files = [document(owner, f"DOC{number}.md", text).pk for number, text in enumerate(SHOP)]

    def converse(*messages):
        chat = Chat.own(client, publish(owner, knowledge=files, architecture={"kind": "single"}))
        for message in messages:
            model.will(say("Yes"))
            chat.ask(message)
        return re.split(r"(?m)^\[\d+\] DOC", prompt_messages(model)[-1])[1:]

    return converse


@pytest.mark.parametrize(
    ("messages", "wanted"),
    [
        (["K200 warranty", "and the toaster?"], "5 years"),
        (["K200 warranty", "and the K300?"], "3 years"),
        (["Kestrel revenue in 2021", "and in 2020?"], "£20m"),
        (["Kestrel revenue in 2020", "and Osprey?"], "£70m"),
        (["How much is a museum ticket?", "and for students?"], "£8"),
        (["K200 warranty", "The toaster?"], "5 years"),
        (["hotel cap in 2025", "and in 2023?"], "£230"),
        (["hotel cap in 2025", "2023?"], "£230"),
        (["hotel cap in 2025", "and in 2023?", "and meals?"], "£23."),
        (["Tell me about the Ember toaster", "How long is the warranty?"], "5 years"),
        (["Tell me about the Ember toaster", "How long is the warranty?", "Power?"], "1600 W"),
        (["Tell me about the Ember toaster", "How much is delivery?"], "£4."),
        (["Tell me about the Ember toaster", "Fan warranty?"], "1 year"),
        (["电水壶保修多久？", "那烤面包机呢？"], "五年"),
        (["介绍一下暖焰烤面包机", "保修多久？"], "五年"),
        (["介绍一下暖焰烤面包机", "保修是多长时间？"], "五年"),
    ],
)
def test_the_product_or_year_that_was_named_last_is_meant(sources_after, messages, wanted):
    assert wanted in sources_after(*messages)[0]


def test_the_product_that_was_named_comes_second_if_another_has_more_of_the_words(sources_after):
    sources = sources_after("Tell me about the K300", "Is the warranty of 2 years extendable?")
    assert "3 years" in "".join(sources[:2])


@pytest.mark.parametrize(
    ("messages", "wanted"),
    [
        (["Kettle warranty", "and the toaster?"], "5 years"),
        (["How do I clean the toaster?", "What is its power?"], "1600 W"),
        (["How do I clean the toaster?", "How long is the warranty?"], "5 years"),
    ],
)
def test_a_small_model_follows_a_product_that_only_a_first_line_names(
    client, owner, model, messages, wanted
):
    Model.objects.update(name="tiny-1b")
    files = []
    for product, watts, years in [("Kettle", 3000, 3), ("Toaster", 1600, 5), ("Fan", 45, 1)]:
        facts = [
            f"{product} manual",
            "Clean it.",
            f"Power: {watts} W.",
            f"Warranty: {years} years.",
        ]
        text = f"\n\n{paragraphs(range(3))}\n\n".join(facts)
        files.append(document(owner, f"doc_{years}.txt", text).pk)
    chat = Chat.own(client, publish(owner, knowledge=files, architecture={"kind": "single"}))
    for message in messages:
        model.will(say("Yes"))
        chat.ask(message)
    best = prompt_messages(model)[-1].split("doc_")[1]
    assert best.startswith("5.txt, Toaster manual")
    assert wanted in best


def test_a_warning_that_many_files_have_does_not_crowd_a_follow_up(sources_after):
    sources = sources_after("How much is the pottery workshop?", "and for children?")
    assert "£40" in sources[0]
    assert "".join(sources).count("Keep away") == 1


@pytest.mark.parametrize(
    ("earlier", "message", "meant"),
    [
        ("A room for 2 in 2025", "and for 4?", "A room for in 2025"),
        ("Sales in Q1 FY24", "and 2023?", "Sales in Q1"),
        ("2025年的收入", "二〇二三年呢？", "年的收入"),
        ("K200 errors", "and E5?", "K200 errors"),
        ("Sales in 2025", "and compared with 2023?", "Sales in 2025"),
    ],
)
def test_a_figure_replaces_only_one_of_its_kind(db, earlier, message, meant):
    assert topics.still_meant([earlier], message, topics.FileTopics([])) == meant


@pytest.mark.parametrize("kind", ["single", "chain", "machine"])
@pytest.mark.parametrize("message", ["thanks", "Thank you so much!", "谢谢", "好的，谢谢你！"])
def test_small_talk_is_answered_with_no_search(client, owner, model, kind, message):
    file = document(owner, "a.txt", f"{message} The lamp costs 20 euros.")
    model.will(say("Welcome"))
    gpt = publish(owner, knowledge=[file.pk], architecture={"kind": kind})
    assert Chat.own(client, gpt).ask(message).status == "done"
    assert len(model.asked) == 1
    assert prompt_messages(model)[-1] == message


def test_a_builders_own_search_fetches_nothing_for_small_talk(best_after):
    steps = [
        {"name": "found", "kind": "search", "text": "{{question}}"},
        {"name": "reply", "kind": "reply", "write": True, "text": "{{found}}"},
    ]
    assert "needs nothing" in best_after("Thanks", architecture={"kind": "single", "steps": steps})


def test_a_flow_of_code_alone_finds_its_own_reply_to_a_greeting(client, owner):
    file = document(owner, "replies.txt", "Hello, and welcome to the lamp shop.")
    chat = Chat.own(client, publish(owner, knowledge=[file.pk], architecture={"kind": "code"}))
    chat.ask("Hello")
    assert "welcome to the lamp shop" in chat.page


@pytest.mark.parametrize("message", ["Hi, which lamp?", "History", "谢谢，那运费呢？", "感谢信"])
def test_a_question_is_no_small_talk(message):
    assert not questions.is_small_talk(message)
