"""`make test-model`: the real built-in model. The first run downloads 3.4 GB."""

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.steps import MINUTES, last_answer, press, send
from tests.support import sample_files
from tests.support.servers import Reply


@pytest.mark.model
def test_the_built_in_model_calls_a_function_and_answers_from_a_pdf(app, api, new_page):
    app.env["GPTSMITH_PRIVATE_HOSTS"] = "127.0.0.1"
    api.routes["/orders/1042"] = Reply({"status": "shipped", "now_in": "Lisbon"})
    page = steps.with_built_in_model(app, new_page)
    steps.create_gpt(page, "Lamp shop", "You help the customers of a lamp shop.")
    steps.upload(page, "handbook.pdf", sample_files.pdf(sample_files.POLICY))
    url = f"{api.url}/orders/{{order_id}}"
    dialog = steps.start_function(page, "order_status", "Look up one order.", "GET", url)
    press(page, "Save")
    expect(dialog).to_be_hidden()
    expect(page.locator("#files")).to_contain_text("Ready")

    assert "Lisbon" in ask(page, "Where is order 1042?")
    assert api.requests[0].path == "/orders/1042"
    press(page, "New chat")
    expect(page.locator("#welcome")).to_be_visible()
    assert "45 days" in ask(page, "How many days do I have to return a lamp?")
    expect(page.locator(".sources")).to_contain_text("p. 2")


def ask(page, question):
    send(page, question)
    expect(page.get_by_role("button", name="Retry")).to_be_visible(timeout=10 * MINUTES)
    answer = last_answer(page).inner_text()
    print(f"\n{question}\n{answer}")
    return answer
