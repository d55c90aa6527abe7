"""Markdown that would take the renderer too long is shown as plain text."""

import html
import random
import re

import pytest

from builder.lib import child_process
from runs.chat import markdown_limits
from runs.chat.markdown import render
from tests.support.factories import Chat, publish
from tests.support.servers import say


def table(columns, rows, margin="", end="\n"):
    lines = ["|a" * columns + "|", "|-" * columns + "|", *["b"] * rows]
    return end.join(margin + line for line in lines)


COSTLY = {
    "the vast table": table(2500, 2500),
    "a sparse table": table(100, 2000),
    "a quoted table": table(400, 2500, "> "),
    "nested quotations": ">" * 50_000 + " a",
    "the same after a byte order mark": "\ufeff" + ">" * 50_000 + " a",
    "nested lists": "- 1. " * 5000 + "a",
    "lists nested by indents": "\n".join("  " * depth + "- a" for depth in range(300)),
    "formulas that never close": "\\(\n" * 50_000 + "a",
    "mail addresses": "a@b.c " * 20_000 + "a",
    "brackets after an address": "http://a.b/" + ")" * 100_000,
}


@pytest.mark.parametrize("name", COSTLY)
def test_a_costly_block_is_plain_text_among_the_others(name):
    page = render(f"**Before**\n\nThis:\n\n{COSTLY[name]}\n\n**After**")
    [plain] = re.findall("(?s)<pre>(.*)</pre>", page)
    assert COSTLY[name] in html.unescape(plain)
    assert "<strong>Before" in page
    assert "<strong>After" in page


@pytest.mark.parametrize("end", ["\r", "\r\n", "\n\xa0\n", "\n\0"])
def test_no_kind_of_line_end_hides_a_vast_table(end):
    page = render(table(400, 0) + "\n" + end.join(["b"] * 2500))
    assert page.startswith("<pre>")
    assert page.count("b") >= 2500


def test_the_vast_table_reaches_the_chat_page(client, owner, model):
    model.will(say(table(2500, 2500)))
    chat = Chat.own(client, publish(owner))
    assert chat.ask().status == "done"
    assert table(2500, 2500) in chat.page


def test_text_past_the_longest_is_still_shown():
    page = render("**a** " * (markdown_limits.MAX_LENGTH // 6) + "\n\n**The <end>**")
    assert page.startswith("<p><strong>a")
    assert page.endswith("**The &lt;end&gt;**</pre>")


@pytest.mark.processes
def test_large_ordinary_answers_are_still_drawn():
    rows = "| - | **b** | a@b.c (x) |" + " |" * 27 + "\n"
    page = render("|a" * 30 + "|\n" + "|-" * 30 + "|\n" + rows * 2500)
    assert page.count("<td>") == 75_000
    assert render("\n".join("    " * depth + "- a" for depth in range(30))).count("<ul>") == 30
    assert render("```python\n" + "if a: pass\n" * 3000 + "```").count(">if</span>") == 3000
    assert render(" ".join(f"$x_{{{n}}}$" for n in range(500))).count("<msub>") == 500


@pytest.mark.processes
def test_macros_work_but_an_endless_one_is_left_as_code():
    assert "<msup>" in render(r"$\newcommand{\sq}[1]{#1^2} \sq{x}$")
    endless = r"\def\d#1{{#1}{#1}}" + r"\d{" * 30 + "x" + "}" * 30
    assert render(f"${endless}$") == f"<p><code>{endless}</code></p>\n"
    assert "<msup>" in render("$x^2$")


@pytest.mark.processes
def test_tags_in_a_formula_stay_text():
    assert "&lt;blockquote&gt;" in render(r"$\text{<blockquote>}$")


def test_with_no_typesetter_code_and_formulas_are_still_shown(monkeypatch):
    monkeypatch.setattr(child_process.ChildPool, "ask", lambda *args: None)
    page = render("$x^2$\n```python\na < b\n```")
    assert "<code>x^2</code>" in page
    assert "<pre><code>a &lt; b" in page


MARKS = [
    *"|->*_~`$[]()@!\\:<&#\n\r\t \xa0\ufeffa",
    *["|a", "|-", "\nb", "\n\n", "- ", "1. ", "> ", "```", "```c\n", "$$\n", "\\(", "www.a.b"],
    *["[a]: http://a.b\n", "[a]", "](a)", "<br>"],
]


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.processes
def test_any_text_gives_a_page_in_line_with_its_length_and_keeps_its_end(seed):
    chance, parts = random.Random(seed), []
    for _ in range(chance.randint(1, 6)):
        times = chance.choice([1, 3, 40, 400, 1500])
        parts.append("".join(chance.choices(MARKS, k=chance.randint(1, 3))) * times)
        if chance.random() < 0.3:
            shape = (chance.randint(1, 600), times, chance.choice(["", ">", " "]))
            parts.append("\n" + table(*shape, end=chance.choice("\n\r")))
    text = "".join(parts) + "\n\nThe last words."
    page = render(text)
    assert len(page) <= 60 * len(text) + 1000
    assert "The last words." in re.sub("<[^>]*>", "", page)
    assert "".join(markdown_limits.split(text)) == text
