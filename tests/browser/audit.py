"""What every page must get right for a screen reader and for a finger."""

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import Page

# Only contrast can differ between the two schemes.
RULES = {"dark": {"runOnly": ["color-contrast"]}, "light": {}}
GRAVE = """async (rules) => (await axe.run({ ...rules, resultTypes: ["violations"] })).violations
  .filter(({ impact }) => ["serious", "critical"].includes(impact))
  .flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))"""
# As in WCAG, a link or a citation inside a sentence is exempt.
SMALL = """() => [...document.querySelectorAll("a, button, input, select, textarea, summary")]
  .filter((it) => it.checkVisibility() && !it.matches("p a, .prose .cite, [aria-hidden]"))
  .map((it) => it.closest("label") ?? it)
  .filter((it) => Math.min(it.offsetWidth, it.offsetHeight) < 44)
  .map((it) => it.outerHTML)"""
SIDEWAYS = """() => [...document.querySelectorAll("html, .scroll, dialog")]
  .some((it) => it.scrollWidth > it.clientWidth)"""


def audit(page: Page) -> None:
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert not page.evaluate(GRAVE, RULES[scheme]), (page.url, scheme)


def fits_a_phone(page: Page) -> None:
    """For a page with touch."""
    before = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 844})
    assert not page.evaluate(SMALL), page.url
    assert not page.evaluate(SIDEWAYS), page.url
    page.set_viewport_size(before)
