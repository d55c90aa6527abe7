import calendar

import pytest

from tests.support.servers import Reply
from tests.support.sites import html, redirect, sitemap

SHELL = '<html><head><title>App</title></head><body>{}<script src="/app.js"></script></body></html>'


@pytest.mark.parametrize(
    "body",
    [
        '<div id="root"></div>',
        "<h1>Stores</h1><div>Loading store locator...</div>",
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
        f"<div>Never use a lamp in a bathroom.</div>"
        f"<div>Last updated on {built}</div></body></html>"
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
    web.routes["/help/"] = Reply(
        page.encode(encoding, "replace"), headers={"Content-Type": "text/html"}
    )
    web.routes["/help/%E5%8F%91%E7%A5%A8"] = html("发票", "可以开具电子发票。")
    crawls.first()
    assert "三十天内" in crawls.texts["/help/"]
    assert len(crawls.texts) == 2


def test_an_index_in_a_table_is_not_kept_but_a_list_of_forms_is(crawls, web):
    def table(suffix):
        items = "".join(f'<li><a href="a{suffix}#{n}">Entry {n}</a></li>' for n in range(50))
        return html("All", f"A to Z</p><table><tr><td><ul>{items}</ul></td></tr></table><p>")

    web.routes["/help/"] = html("Help", "Hi.", ["terms", "forms"])
    web.routes |= {"/help/terms": table(".html"), "/help/forms": table(".pdf")}
    crawls.first()
    assert set(crawls.texts) == {"/help/", "/help/forms"}


@pytest.mark.parametrize(
    "page",
    [
        html("Welcome", "Type your address to go on."),
        html("Sign in", "For staff alone. " * 80 + '<input type="password">'),
    ],
)
def test_a_site_behind_a_sign_in_has_failed(crawls, web, page):
    web.routes = {"/help/": redirect("/login?next=/help/", 302), "/login": page}
    assert crawls.first().problem == "sign_in"
    assert crawls.texts == {}


def test_an_article_that_is_named_after_a_notice_is_kept(crawls, web):
    web.routes["/help/"] = html("Help", "Hi.", ["3-Error-404-page-not-found", "related?to=2"])
    web.routes["/help/3-Error-404-page-not-found"] = html(
        "Error 404: page not found", "Wait a day."
    )
    web.routes["/help/related"] = redirect("/help/2-I-can-t-sign-in", 302)
    web.routes["/help/2-I-can-t-sign-in"] = html("I can't sign in", "Reset your password.")
    crawls.first()
    assert len(crawls.texts) == 3


def test_a_product_is_kept_once_though_each_listing_links_back(crawls, web):
    def product(back=""):
        text = "The Alder kettle is made of copper, holds a litre and is guaranteed for ten years."
        return html(
            "Alder", f"{back}</p><p>{text}", head='<link rel="canonical" href="/help/alder">'
        )

    web.routes["/help/"] = html("Shop", "Hi.", ["sale/alder", "all/alder"])
    web.routes["/help/alder"] = product()
    for name in ("sale", "all"):
        web.routes[f"/help/{name}/alder"] = product(f'<a href="/{name}">Back to {name}</a>')
    crawls.first()
    crawls.again()
    assert set(crawls.texts) == {"/help/", "/help/alder"}


def test_of_a_calendar_only_the_months_that_differ_are_kept(crawls, web):
    web.routes["/help/"] = html("Help", "Hi.", ["/help/events/2027-01"])
    for month in range(1, 7):
        text = "Quiz night, 19:30." if month == 5 else "No events."
        title = f"{calendar.month_name[month]} 2027"
        web.routes[f"/help/events/2027-0{month}"] = html(title, text, [f"2027-0{month + 1}"])
    crawls.first()
    assert set(crawls.texts) == {"/help/", "/help/events/2027-01", "/help/events/2027-05"}


def test_a_title_is_no_passage_of_its_own(crawls, web):
    web.routes["/help/"] = html("Offer", "Half price.").replace("</title>", " | Mabel</title>")
    crawls.first()
    assert crawls.texts["/help/"] == "# Offer\n\nHalf price."


@pytest.mark.parametrize(
    "tabs",
    [
        '<div class="tabbed-set"><input type="radio" checked><input type="radio">'
        '<div class="tabbed-labels"><label>Windows</label><label>Linux</label></div>'
        '<div><div class="tabbed-block"><p>Run setup.</p></div>'
        '<div class="tabbed-block"><p>Use apt.</p></div></div></div>',
        '<div><ul role="tablist"><li role="tab">Windows</li><li role="tab">Linux</li></ul>'
        '<div role="tabpanel"><p>Run setup.</p></div>'
        '<div role="tabpanel" hidden><p>Use apt.</p></div></div>',
    ],
)
def test_each_tab_has_its_name(crawls, web, tabs):
    web.routes["/help/"] = html("Install", f"</p>{tabs}<p>")
    crawls.first()
    words = " ".join(crawls.texts["/help/"].split())
    assert words == "# Install Windows: Run setup. Linux: Use apt."


def test_dated_pages_are_all_kept_though_they_differ_only_in_small_numbers(crawls, web):
    paths = [f"/help/rates/2027-{n // 28 + 1:02}-{n % 28 + 1:02}" for n in range(35)]
    web.routes["/help/"] = html("Help", "Hi.", paths)
    for n, path in enumerate(paths):
        web.routes[path] = html("Rates", f"Delivery costs {n} euros.")
    assert crawls.first().totals["added"] == 36


def test_a_page_with_its_own_figures_is_kept_whatever_it_names_as_canonical(crawls, web):
    text = "This kettle is made of copper and is guaranteed for ten years from today. " * 3
    head = '<link rel="canonical" href="/help/a">'
    web.routes["/help/"] = html("Help", "Hi.", "ab")
    web.routes["/help/a"] = html("Kettle", f"{text}Price: 25.", head=head)
    web.routes["/help/b"] = html("Kettle", f"{text}Price: 59.", head=head)
    crawls.first()
    assert "59" in crawls.texts["/help/b"]


def test_a_list_of_links_with_prices_is_kept(crawls, web):
    items = "".join(f'<li><a href="{n}">Kettle K{n}, {n}9 euros</a></li>' for n in range(45))
    web.routes["/help/"] = html("Prices", f"</p><ul>{items}</ul><p>")
    crawls.first()
    assert "39 euros" in crawls.texts["/help/"]


def test_a_sign_in_box_beside_the_content_hides_no_page(crawls, web):
    box = '<header><form><input name="u"><input type="password"></form></header><nav>'
    web.routes["/help/"] = html("Returns", "Within 30 days.").replace("<nav>", box)
    crawls.first()
    assert "30 days" in crawls.texts["/help/"]


def test_values_that_end_the_first_pages_alike_stay_with_each(crawls, web):
    towns = ["Leeds", "York", "Bath", "Hull"]
    web.routes["/map.xml"] = Reply(sitemap(*(f"{web.url}/{town}" for town in towns)))
    for town in towns:
        web.routes[f"/{town}"] = f"<h1>{town}</h1><p>Our shop in {town}.<p>Parking<p>Free"
    crawls.first("/map.xml")
    assert all(crawls.texts[f"/{town}"].endswith("Parking\n\nFree") for town in towns)
