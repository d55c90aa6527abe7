import threading

from playwright.sync_api import expect

from tests.browser.steps import finished, send
from tests.support.servers import delta, stream


def test_a_wait_says_what_is_happening_even_after_a_reload(app, model_server, new_page):
    page = new_page()
    page.goto(app.use(model_server).serve().share())
    gates = {title: threading.Event() for title in ("Reading the prompt", "Thinking", "Writing")}
    reading, thinking, writing = gates.values()
    chunks = [reading, delta(reasoning="Hm"), thinking, delta(content="Hello"), writing]
    model_server.will(stream(*chunks, delta("stop")))
    send(page, "Hi")
    for title, gate in gates.items():
        expect(page.locator(".step-title")).to_have_text(title)
        page.reload()
        expect(page.locator(".step-title")).to_have_text(title)
        gate.set()
    finished(page)
    expect(page.locator(".step-title")).to_have_text("Wrote the answer")
