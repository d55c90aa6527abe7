"""Every kind of page and dialog, on a server with something in each. It finds its way by
address, so that it works in any language and at any width."""

import json
from collections.abc import Iterator

from playwright.sync_api import Page, expect

from tests.support.processes import ROOT
from tests.support.product import App, Visitor
from tests.support.servers import ModelServer, call, say

ANSWER = """Use water at **80 °C**: boiling water makes green tea bitter [1].

| Leaves | Water | Time |
|---|---|---|
| 3 g | 250 ml | 2 minutes |

With no thermometer, let the kettle stand open for 7 minutes [1]."""
SETTINGS = "account keys models connections/new search tools network people"


def stock(app: App, model: ModelServer) -> tuple[str, str]:
    """Gives the admin an example that a visitor has used. Returns its id and link."""
    example = ROOT / "examples" / "tea-companion"
    done = app.command("gpt", "import", example, "--owner", "admin", "--share")
    made = json.loads(done.stdout.splitlines()[-1])
    model.will(call("search_knowledge", query="coffee"), say("The guides do not say."))
    visitor = Visitor(made["url"])
    visitor.send("How do I make coffee?")
    visitor.follow()
    return made["id"], made["url"]


def walk(page: Page, app: App, model: ModelServer, gpt: str, link: str) -> Iterator[str]:
    """Stops at each, and names it. `page` is the admin's, and ends signed out."""

    def go(path: str) -> str:
        page.goto(f"{app.url}/{path}")
        return path

    def dialog(opener: str) -> Iterator[str]:
        page.locator(opener).first.click()
        expect(page.locator("#dialog-title")).to_be_visible()
        yield opener
        page.keyboard.press("Escape")
        expect(page.locator("#dialog > *")).to_have_count(0)

    for path in ["", "explore", "bring", *(f"settings/{tab}" for tab in SETTINGS.split())]:
        yield go(path)
    page.locator("[action$=invitations] button").click()
    invitation = page.locator(".notice input").input_value()
    page.locator("[action$=reset] button").first.click()
    expect(page.locator(".notice input")).not_to_have_value(invitation)
    reset = page.locator(".notice input").input_value()

    go(f"g/{gpt}")
    model.will(call("search_knowledge", query="green tea water"), say(ANSWER))
    page.locator("[data-starter]").first.click()
    expect(page.locator(".run.done")).to_be_visible()
    yield "conversation"
    yield from dialog("button.source")
    page.locator(".step.model summary").first.click()
    yield from dialog("[hx-get$='/sent']")
    yield from dialog("[hx-get$='/you']")

    yield go(f"gpts/{gpt}/edit")
    yield from dialog("[hx-get$='/links']")
    yield from dialog("#file-list .text")
    yield from dialog("[hx-get$='/functions/new']")
    for kind in ("http", "openapi", "mcp", "python", "gpt", "client"):
        page.locator("[hx-get$='/functions/new']").click()
        page.locator(f"[hx-get*='/functions/'][hx-get$='{kind}']").click()
        expect(page.locator("#function-form")).to_be_visible()
        yield kind
        page.keyboard.press("Escape")
        expect(page.locator("#dialog > *")).to_have_count(0)
    for summary in page.locator("#advanced summary").all():
        summary.click()
    yield "advanced"
    page.locator("[name=architecture][value=router]").check()
    yield from dialog("[hx-get$='/flow']")
    page.locator("[name=architecture][value=agent]").check()
    expect(page.locator("[hx-get$='/flow']")).to_have_count(0)
    page.locator("[popovertarget=more]").click()
    yield "more"
    yield from dialog("[hx-get$='/api']")

    yield go(f"gpts/{gpt}/visitor")
    yield go(f"gpts/{gpt}/versions")
    yield go(f"gpts/{gpt}/insights")
    yield from dialog("[hx-get$='/read']")
    yield go(f"gpts/{gpt}/checks")
    yield from dialog(".checks .text")
    page.locator("[name=go]").click()
    expect(page.locator("[hx-post$='/apply']").first).to_be_visible()
    yield "comparison"
    yield from dialog("td [hx-get]")
    yield go("nothing")

    page.context.clear_cookies()
    for address in (link, invitation, reset, f"{app.url}/sign-in"):
        page.goto(address)
        yield address
