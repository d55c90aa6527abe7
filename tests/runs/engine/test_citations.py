import random
import re
from io import BytesIO

import pytest
from PIL import Image

from runs.chat import markdown
from runs.engine import attribution, citations
from runs.engine.models import Source
from tests.support import sample_files
from tests.support.factories import Chat, document, offered_tools, publish, tool_results, work
from tests.support.servers import call, fragment, say, stream, usage


@pytest.fixture
def handbook(owner):
    return document(owner, "手册.pdf", sample_files.pdf(sample_files.POLICY))


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("It is 45 days [1] [9].", None),
        ("Free[^2], always[9].", "Free[2], always[9]."),
        ("可以退货【1】【7†source】，免费[1，2]。", "可以退货[1]【7†source】，免费[1][2]。"),
        ("Both [1, 2], by IBM[9].", "Both [1][2], by IBM[9]."),
        ("Scores run over [1, 4] and take [2, 3, 4].", None),
        ("The shape is [3], y = [1, 2] and [[1, 2], [2, 1]].", None),
        ("row_ids[3], sys.argv[4] and m[1][7]", None),
        ("x[7], [0, 1], [1, 100], [2024] and [9](https://example.com)", None),
        ("`a [9]` and\n```\nb [9]\n```\n$$ c [9] $$", None),
    ],
)
def test_citations_are_written_alike_and_other_numbers_stay(written, kept):
    expected = written if kept is None else kept
    assert citations.normalize_marks(written, {1, 2}) == expected


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.processes
def test_a_mark_is_never_made_inside_a_tag_or_code(seed):
    bits = [
        "[1]",
        "[9]",
        "`",
        "$",
        "](",
        "https://a.example/",
        ")",
        "[",
        '"',
        "<",
        " ",
        "\\text{",
        "}",
    ]
    text = "".join(random.Random(seed).choices(bits, k=40))
    plain = markdown.render(text)
    marked = markdown.with_citations(plain, {1: ""})
    assert marked.replace('<span class="cite">1</span>', "[1]") == plain
    assert not re.search(r"<[^>]*<span|<code>[^<]*<span", marked)


@pytest.mark.processes
def test_a_citation_opens_the_passage_and_its_marked_page(client, owner, model, handbook):
    model.will(call("search_knowledge", query="return"), say("45 days [1], free [2]."))
    chat = Chat.own(client, publish(owner, knowledge=[handbook.pk]))
    assert chat.ask().answer.text == "45 days [1], free [2]."
    assert "[1] 手册.pdf, page 2, Lamp shop handbook:\nReturns" in tool_results(model)[0]
    url = re.search(r'<button class="cite" hx-get="([^"]+)"', chat.page)[1]
    assert "within 45 days" in client.get(url).text
    page = Image.open(BytesIO(client.get(f"{url}/page").content))
    marked = page.getchannel("B").point(lambda blue: 255 * (110 < blue < 150)).getbbox()
    assert marked[1] < 0.08 * page.height
    assert 0.08 * page.height < marked[3] < 0.15 * page.height
    assert page.getpixel((marked[0] + 2, marked[1] + 8))[0] > 200


def test_a_list_of_numbers_cites_nothing(client, owner, model, handbook):
    model.will(call("search_knowledge", query="return"), say("Scores run over [1, 4]."))
    run = Chat.own(client, publish(owner, knowledge=[handbook.pk])).ask()
    assert run.answer.text == "Scores run over [1, 4]."
    assert not run.cited.exists()


def test_numbers_run_on_and_earlier_ones_can_be_cited(client, owner, model, handbook):
    chat = Chat.own(client, publish(owner, knowledge=[handbook.pk]))
    model.will(call("search_knowledge", query="return"), say("45 days."))
    chat.ask()
    model.will(call("search_knowledge", query="nine"), say("Nine [2], 45 days [1]."))
    run = chat.ask()
    assert [(source.number, source.page) for source in run.cited.all()] == [(1, 2), (2, 1)]
    model.will(say("Nine [2], 45 days [1]."))
    client.post(f"/runs/{run.pk}/retry")
    work()
    assert [source.number for source in chat.run.conversation.leaf.run.cited.all()] == [1]


NO_CITATIONS = [
    "Press [2] for billing.",
    "Press [1] for sales or [2] for billing.",
    "Press **[2]** for billing, or the [1] key for sales.",
    "For sales, choose option [1].",
    "Our phone menu: [1] Sales, [2] Billing.",
    "Departments:\n\n[1] Sales\n\n[2] Billing",
    "The first item is arr[1].",
    "账单请按[1]，销售请按[2]。",
    "See step [7].",
]


@pytest.mark.parametrize("said", NO_CITATIONS)
@pytest.mark.parametrize("has_searched", [False, True])
def test_a_number_that_is_no_source_stays_as_text(owner, model, handbook, said, has_searched):
    model.will(*[call("read_file", name="手册.pdf")] * has_searched, say(said))
    chat = Chat.visit(publish(owner, knowledge=[handbook.pk], open_files=True).links.create())
    assert not chat.ask().cited.exists()
    assert markdown.render(said) in chat.page


@pytest.mark.parametrize(
    ("said", "marks"),
    [
        ("Press the button to return it [2].", 1),
        ("According to [2] you have 45 days.", 1),
        ("The last day is day[2], for a return.", 1),
        ("It is 45 days.\n\nSource:\n[2] Returns", 1),
        ("Press [2] for returns, within 45 days [2].", 1),
    ],
)
def test_a_citation_beside_such_words_is_still_one(owner, model, handbook, said, marks):
    model.will(call("read_file", name="手册.pdf"), say(said))
    chat = Chat.visit(publish(owner, knowledge=[handbook.pk], open_files=True).links.create())
    assert [source.page for source in chat.ask().cited.all()] == [2]
    assert chat.page.count('<button class="cite"') == marks
    assert citations.SHIELD not in chat.page


FILES = {
    "Returns.md": "# Lamps\nA lamp can be returned within 45 days of delivery for a full refund.",
    "Merger plan.md": "# Project Heron\nWe return to talks with the lamp works, for 3 million.",
    "退货.md": "# 台灯\n台灯自签收之日起四十五天内可以退货，运费由本店承担。",
    "并购.md": "# 苍鹭计划\n我们将收购台灯厂，退货部门并入总部。",
}


@pytest.mark.parametrize(
    ("question", "said", "shown"),
    [
        ("Can I return a lamp?", "Yes. You have 45 days to return it.", ["Returns.md"]),
        ("Can I return a lamp?", "Lamps get a full refund after delivery.", ["Returns.md"]),
        ("台灯能退货吗？", "可以，签收后四十五天内退货，运费由本店承担。", ["退货.md"]),
        ("Any talks with the lamp works?", "I found nothing on talks with the lamp works.", []),
        ("Can I return a lamp?", "Sorry, that information is not available.", []),
        ("你们要收购台灯厂吗？", "抱歉，我没有找到收购台灯厂的相关信息。", []),
    ],
)
def test_an_answer_that_cites_nothing_shows_only_what_it_used(owner, model, question, said, shown):
    files = [document(owner, name, text).pk for name, text in FILES.items()]
    model.will(call("search_knowledge", query="lamp return 台灯 退货"), say(said))
    chat = Chat.visit(publish(owner, knowledge=files).links.create())
    chat.ask(question)
    assert all(name in tool_results(model)[0] for name in FILES)
    assert [name for name in FILES if name in chat.page] == shown


@pytest.mark.parametrize("between", [", ", "\n- "])
def test_a_few_names_in_common_are_no_proof_of_use(between):
    names = ["Mary J. Blake", "Li Wei", "Tom R. Hart", "Ana Lucia Reyes", "Omar Said", "Kit Dunn"]
    board = "The board is Ana Lucia Reyes, Mary J. Blake and Piet Smit."
    assert attribution.used(between.join(names), "Who paints lamps?", [board]) == []


def test_a_limit_shows_a_visitor_nothing_of_what_was_found(owner, model):
    gpt = publish(owner, knowledge=[document(owner, name, FILES[name]).pk for name in FILES])
    model.will(stream(fragment("search_knowledge", '{"query": "lamp"}'), usage(900, 100)))
    chat = Chat.visit(gpt.links.create(daily_tokens=1000))
    assert chat.ask().status == "limited"
    assert Source.objects.exists()
    assert not any(name in chat.page for name in FILES)


@pytest.mark.parametrize("open_files", [False, True])
@pytest.mark.processes
def test_a_visitor_gets_cited_passages_and_more_only_if_allowed(
    client, owner, model, handbook, open_files
):
    link = publish(owner, knowledge=[handbook.pk], open_files=open_files).links.create()
    model.will(call("search_knowledge", query="lamp"), say("See [1]."))
    chat = Chat.visit(link)
    chat.ask()
    assert ("read_file" in offered_tools(model)) == open_files
    cited, other = (f"/sources/{source.pk}" for source in Source.objects.all())
    assert ("Download" in chat.client.get(cited).text) == open_files
    for url in (other, f"{cited}/page", f"{cited}/file"):
        assert chat.client.get(url).status_code == (200 if open_files else 404)
    for stranger in (client, Chat.visit(link).client):
        assert {stranger.get(cited + end).status_code for end in ("", "/page", "/file")} == {404}


def test_the_model_can_find_a_chapter_and_read_it(client, owner, model, handbook):
    chapters = [f"# Chapter {n}\n" + f"Lamp {n} glows. " * 3000 for n in (1, 2, 3)]
    book = document(owner, "Book.md", "\n".join(chapters))
    document(owner, "elsewhere.txt", "Not this GPT's")

    def read_on(request):
        page = re.search(r"Chapter 3: page (\d+)", request.json["messages"][-1]["content"])[1]
        return call("read_file", name="book", first_page=int(page))

    model.will(call("list_files"), read_on, call("read_file", name="elsewhere.txt"))
    model.will(call("read_file", name="手册.pdf", first_page=3), say("It glows."))
    Chat.own(client, publish(owner, knowledge=[book.pk, handbook.pk])).ask()
    listing, pages, stranger, beyond = tool_results(model)
    assert "手册.pdf: pages 1 to 2" in listing
    assert "elsewhere" not in listing
    assert "# Chapter 3\nLamp 3" in pages
    assert "Lamp 1" not in pages
    assert "Read on" in pages
    assert "No one file" in stranger
    assert "pages 1 to 2" in beyond


@pytest.mark.parametrize(("figure", "used"), [("77%", [0]), ("64%", []), ("2013", [])])
def test_a_freely_worded_answer_is_traced_by_its_figure(figure, used):
    passage = "In 2013, 77% of older adults have a cell phone, up from 69%."
    answer = f"Going by the survey, {figure} of older adults (aged 65 or more) own a cell phone."
    assert attribution.used(answer, "How many older adults have a cell phone?", [passage]) == used


def test_an_answer_in_simplified_chinese_is_traced_to_a_traditional_passage():
    passages = ["會員點數於每年年底到期。", "發票開立後七個工作天內寄達。"]
    assert attribution.used("发票开立后七个工作天内寄达。", "多久？", passages) == [1]


@pytest.mark.parametrize(("price", "used"), [(35, [0]), (40, [])])
def test_an_answer_that_first_names_its_file_is_traced(price, used):
    answer = f"According to the tenant rules, if you lose your key, it costs {price} dollars."
    passage = "A lost key is replaced for 35 dollars."
    assert attribution.used(answer, "What does it cost if I lose my key?", [passage]) == used
