"""`make test-model`: from a sentence and a PDF to a first answer, with the real built-in model.

It prints how long each wait was. Times depend on the machine, so they are not asserted.
"""

import re
import time

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.steps import MINUTES, last_answer, press, send
from tests.support import handbooks


@pytest.mark.model
def test_five_sentences_and_files_become_gpts_that_answer_with_a_source(app, new_page):
    page = steps.with_built_in_model(app, new_page)
    rows = []
    for sample in handbooks.samples():
        page.goto(app.url)
        row = {"file": sample.file_name} | draft(page, sample) | first_answer(page, sample)
        rows.append(row)
        print("", *(f"{name}: {value}" for name, value in row.items()), sep="\n")
    print("\nslowest, in seconds:")
    for wait in ("can be previewed", "refined", "answer begins"):
        print(f"  {wait}: {max(row[wait] for row in rows)}")
    for fact in ("repeats itself", "tools on", "shows its source", "right"):
        print(f"{fact}: {sum(bool(row[fact]) for row in rows)} of {len(rows)}")
    assert not [row for row in rows if row["repeats itself"] or row["tools on"]]
    assert all(row["starters"] for row in rows)
    assert all(row["shows its source"] for row in rows if row["right"])
    assert sum(row["right"] for row in rows) > len(rows) / 2


def draft(page, sample):
    page.get_by_label("What should your GPT do?").fill(sample.sentence)
    file = {"name": sample.file_name, "mimeType": "application/pdf", "buffer": sample.data}
    page.get_by_label("Files that it should know").set_input_files(file)
    began = time.monotonic()
    press(page, "Build it")
    instructions = page.get_by_label("Instructions", exact=True)
    expect(instructions).to_have_value(sample.sentence)
    expect(page.locator("#chat .question")).to_have_text(sample.sentence)
    press(page, "Preview")
    expect(page.locator("#chat:not(.creating) #welcome h2")).to_be_visible()
    row = {"can be previewed": since(began)}
    expect(instructions).not_to_have_value(sample.sentence, timeout=10 * MINUTES)
    row["refined"] = since(began)
    for label in ("Name", "Description", "Instructions"):
        row[label.lower()] = page.get_by_label(label, exact=True).input_value()
    row["starters"] = page.locator("[data-starter]").all_inner_texts()
    lines = [*re.split(r"(?<=[.?!])\s+", row["instructions"]), *row["starters"]]
    row["repeats itself"] = len(set(lines)) < len(lines)
    row["tools on"] = page.locator("[name=tools]:checked").count()
    return row


def first_answer(page, sample):
    began = time.monotonic()
    send(page, sample.question)
    expect(last_answer(page)).to_contain_text(re.compile(r"\S"), timeout=10 * MINUTES)
    row = {"answer begins": since(began)}
    expect(page.locator(".run .retry")).to_be_visible(timeout=10 * MINUTES)
    row["answer ends"] = since(began)
    row["answer"] = last_answer(page).inner_text()
    row["right"] = sample.answer.casefold() in row["answer"].casefold()
    row["shows its source"] = page.locator(".source:has(.cite)").all_inner_texts()
    return row


def since(began):
    return round(time.monotonic() - began, 1)
