import pytest

from tests.support.servers import Reply
from tests.support.sites import html

SHELL = '<html><head><title>App</title></head><body>{}<script src="/app.js"></script></body></html>'


@pytest.mark.parametrize(
    "body",
    [
        '<div id="root"></div>',
        "<noscript>You need to enable JavaScript to run this app.</noscript>",
        '<header>Lamp Shop, since 1987</header><div id="app">Loading…</div>',
    ],
)
def test_a_page_that_scripts_would_draw_is_named(crawls, web, body):
    web.routes["/help/"] = html("Help", "Hi.", ["app"])
    web.routes["/help/app"] = SHELL.format(body)
    crawls.first()
    assert crawls.problems == {"/help/app": "scripts"}


def test_a_site_that_scripts_would_draw_has_failed(crawls, web):
    web.fallback = SHELL.format('<div id="root"></div>')
    site = crawls.first()
    assert site.failed
    assert "JavaScript" in site.error_message


def test_help_about_signing_in_and_about_errors_is_kept(crawls, web):
    advice = "Choose Account at the top right, and type the address that you ordered with. " * 9
    web.routes["/help/"] = html("Help", "Hi.", ["a", "b", "c"])
    web.routes["/help/a"] = html("Sign in", advice)
    web.routes["/help/b"] = html("Error E4: the lamp blinks", "Change the bulb.")
    web.routes["/help/c"] = html("Maintenance", "Dust the shade monthly.")
    crawls.first()
    assert crawls.problems == {}


def test_a_page_like_that_of_a_made_up_address_is_missing(crawls, web):
    web.fallback = lambda request: html("Hmm", f"We looked for {request.path} in vain.")
    web.routes["/help/"] = html("Help", "Hi.", ["gone"])
    crawls.first()
    assert crawls.problems == {"/help/gone": "missing"}


def test_equal_text_is_kept_once_at_its_canonical_address(crawls, web):
    head = '<link rel="canonical" href="/help/returns">'
    web.routes["/help/"] = html("Help", "Hi.", ["print", "returns", "post"], head)
    web.routes["/help/print"] = web.routes["/help/returns"] = html("Returns", "30 days.", (), head)
    web.routes["/help/post"] = html("Post", "Free.", (), head)
    crawls.first()
    assert set(crawls.texts) == {"/help/", "/help/returns", "/help/post"}


def unmarked(title, body, built="May 1"):
    """A page whose header and footer nothing marks as such."""
    return (
        f"<html><head><title>{title}</title></head><body><div><b>Lamp Shop Help</b></div>"
        f"<h2>{title}</h2><p>{body}</p><div>Was this useful?</div>"
        f"<div>Never use a lamp in a bathroom.</div><div>Last updated on {built}</div></body></html>"
    )


def write_unmarked(web, built="May 1"):
    links = " and ".join(f'<a href="{name}">{name}</a>' for name in "abcd")
    web.routes["/help/"] = unmarked("Start", f"You can read about all of these: {links}", built)
    for name in "abcd":
        web.routes[f"/help/{name}"] = unmarked(f"Lamp {name}", f"Model {name} is brass.", built)


def test_what_every_page_says_is_kept_once_or_not_at_all(crawls, web):
    write_unmarked(web)
    crawls.first()
    assert crawls.texts["/help/c"] == "## Lamp c\n\nModel c is brass."
    everything = "".join(crawls.texts.values())
    assert everything.count("Never use a lamp in a bathroom.") == 1
    assert "useful" not in everything


def test_a_new_date_in_the_footer_changes_no_page(crawls, web):
    write_unmarked(web)
    crawls.first()
    write_unmarked(web, "June 2")
    assert crawls.again().totals["changed"] == 0


def test_a_sentence_in_the_content_of_every_page_stays_in_each(crawls, web):
    web.routes["/help/"] = html("Help", "Hi.</p><p>Warranty: 2 years", "abc")
    for name in "abc":
        web.routes[f"/help/{name}"] = html(name, f"Model {name}.</p><p>Warranty: 2 years")
    crawls.first()
    assert all("Warranty" in text for text in crawls.texts.values())


def test_the_hours_in_a_footer_are_kept_once(crawls, web):
    footer = "<footer><p>Open Monday to Friday 9:00–17:30</p>"
    for name in ("", "a", "b"):
        page = html(f"Page {name}", "Lamps and their shades.", "ab")
        web.routes[f"/help/{name}"] = page.replace("<footer>", footer)
    crawls.first()
    assert [path for path, text in crawls.texts.items() if "17:30" in text] == ["/help/"]


def test_a_list_of_links_is_followed_and_not_kept(crawls, web):
    items = "".join(f'<li><a href="{name}">All about {name}</a></li>' for name in "abcde")
    web.routes["/help/"] = html("Topics", f"</p><ul>{items}</ul><p>")
    for name in "abcde":
        web.routes[f"/help/{name}"] = html(name, f"Model {name}.")
    crawls.first()
    assert crawls.problems == {"/help/": "only_links"}
    assert len(crawls.texts) == 5


def test_links_keep_their_address_unless_they_lead_to_a_section(crawls, web):
    body = (
        'Fill in <a href="/form">the form</a>, as <a href="a#x">rule 4</a> says.<a href="#p">¶</a>'
    )
    web.routes["/help/"] = html("Help", body)
    crawls.first()
    assert f"the form ({web.url}/form), as rule 4 says." in crawls.texts["/help/"]
    assert "¶" not in crawls.texts["/help/"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_a_chinese_page_is_read_in_its_encoding(crawls, web, encoding):
    page = html(
        "退货政策",
        "收到商品后三十天内可以无理由退货，运费由我们承担。",
        ["发票"],
        f'<meta charset="{encoding}">',
    )
    web.routes["/help/"] = Reply(page.encode(encoding), headers={"Content-Type": "text/html"})
    web.routes["/help/%E5%8F%91%E7%A5%A8"] = html("发票", "可以开具电子发票。")
    crawls.first()
    assert "三十天内" in crawls.texts["/help/"]
    assert len(crawls.texts) == 2
