import gzip
import time

import pytest
from django.core.exceptions import ValidationError

from builder.knowledge.models import Document, Site
from builder.knowledge.sites import client, commands, crawler, limits
from tests.support.servers import Api, Reply
from tests.support.sites import HTML, html, redirect, sitemap


def leaves(web, *paths):
    for path in paths:
        web.routes[path] = html(f"About {path}", f"All that there is to say of {path}.")


def test_the_pages_under_an_address_are_found_by_links_and_sitemap(crawls, web):
    web.routes["/help/"] = html("Help", "Welcome.", ["returns", "/shop/lamp", "/helpers", "a.png"])
    web.routes["/help/returns"] = html("Returns", "Within 30 days.", ["deep/label"])
    web.routes["/sitemap.xml"] = Reply(sitemap(f"{web.url}/help/lone", f"{web.url}/shop/bulb"))
    leaves(web, "/help/lone", "/help/deep/label", "/shop/lamp", "/shop/bulb", "/helpers")
    site = crawls.first()
    assert set(crawls.texts) == {"/help/", "/help/returns", "/help/lone", "/help/deep/label"}
    assert not {"/shop/lamp", "/shop/bulb", "/helpers", "/help/a.png"} & set(web.paths)
    assert Document.objects.get(url__endswith="/returns").name == "Returns"
    assert (site.status, site.totals["added"]) == ("ready", 4)


def test_each_page_is_fetched_once_under_our_name(crawls, web):
    links = ["a", "a/", "a#top", "a?utm_source=x", "./b/../a", "index.html", "a?page=2"]
    web.routes["/help/"] = html("Help", "Welcome.", links)
    leaves(web, "/help/a", "/help/a?page=2")
    crawls.first()
    assert set(crawls.texts) == {"/help/", "/help/a", "/help/a?page=2"}
    assert len(web.paths) == len(set(web.paths))
    assert {request.headers["user-agent"] for request in web.requests} == {"GPTsmith"}


@pytest.mark.parametrize("start", ["/help", "/help/index.html", "/old"])
def test_the_folder_is_found_however_the_start_is_spelt(crawls, web, start):
    web.routes["/help"] = web.routes["/old"] = redirect("/help/")
    web.routes["/help/"] = web.routes["/help/index.html"] = html("Help", "Hi.", ["a", "/shop"])
    leaves(web, "/help/a", "/shop")
    assert crawls.first(start).folder == "/help/"
    assert len(crawls.texts) == 2


def test_a_start_that_redirects_to_its_first_page_keeps_its_folder(crawls, web):
    web.routes["/docs"] = redirect("/docs/intro", 302)
    web.routes["/docs/intro"] = html("Intro", "Hello.", ["install"])
    leaves(web, "/docs/install")
    crawls.first("/docs")
    crawls.again()
    assert set(crawls.texts) == {"/docs/intro", "/docs/install"}


def test_a_start_that_refreshes_to_another_page_is_followed(crawls, web):
    web.routes["/help/"] = '<html><head><meta http-equiv="Refresh" content="0; URL=en/"></head>'
    leaves(web, "/help/en/")
    crawls.first()
    assert set(crawls.texts) == {"/help/en/"}


def test_no_other_site_is_contacted(crawls, web):
    with Api() as other:
        web.routes["/help/"] = html("Help", "Hi.", ["away", other.url, f"{other.url}/terms.pdf"])
        web.routes["/help/away"] = redirect(f"{other.url}/help/away")
        web.routes["/robots.txt"] = Reply(f"Sitemap: {other.url}/sitemap.xml".encode())
        site = crawls.first()
    assert not other.requests
    assert crawls.problems == {"/help/away": "moved", f"{other.url}/terms.pdf": "other_site"}
    assert site.totals["bad_sitemaps"] == [f"{other.url}/sitemap.xml"]


def test_a_start_that_leaves_the_site_is_named(crawls, web):
    with Api() as other:
        web.routes["/help/"] = redirect(f"{other.url}/")
        site = crawls.first()
    assert site.failed
    assert other.url in site.error_message
    assert not other.requests


def test_a_private_address_is_not_fetched_once_it_is_closed(crawls, web, settings):
    leaves(web, "/help/")
    crawls.first()
    settings.PRIVATE_HOSTS = []
    assert "private address" in crawls.again().error_message
    assert not web.requests
    assert set(crawls.texts) == {"/help/"}


def test_paths_are_included_and_left_out(crawls, web):
    web.routes["/help/"] = html("Help", "Hi.", ["topics", "/terms", "/termsheet"])
    web.routes["/help/topics"] = html("Topics", "Many.", ["articles/a", "articles/Draft-b"])
    leaves(web, "/help/articles/a", "/help/articles/Draft-b", "/terms", "/termsheet")
    crawls.first(include=["/help/articles", f"{web.url}/terms"], exclude=["draft"])
    assert set(crawls.texts) == {"/help/articles/a", "/terms"}
    assert "/help/articles/Draft-b" not in web.paths


def test_linked_documents_are_read_wherever_on_the_site_they_lie(crawls, web):
    web.routes["/help/"] = html("Help", "Hi.", ["/files/%E4%BB%B7%E6%A0%BC.csv", "get?id=1"])
    web.routes["/files/%E4%BB%B7%E6%A0%BC.csv"] = Reply(b"item,price\nlamp,49\n")
    named = {"Content-Type": "text/csv", "Content-Disposition": 'attachment; filename="stock.csv"'}
    web.routes["/help/get"] = Reply(b"item,count\nbulb,7\n", headers=named)
    crawls.first()
    assert set(Document.objects.values_list("name", flat=True)) == {"Help", "价格.csv", "stock.csv"}
    assert "49" in crawls.texts["/files/%E4%BB%B7%E6%A0%BC.csv"]


def test_a_sitemap_gives_its_pages_and_no_others(crawls, web):
    children = [f"{web.url}/maps/{name}" for name in ("a.gz", "dead.xml", "all.xml", "b.txt")]
    web.routes["/maps/all.xml"] = Reply(sitemap(*children, index=True))
    web.routes["/maps/a.gz"] = Reply(gzip.compress(sitemap(f"{web.url}/a?x=1&y=2")))
    web.routes["/maps/b.txt"] = Reply(f"{web.url}/b\r\n".encode())
    web.routes["/b"] = html("B", "Bulbs.", ["/c"])
    leaves(web, "/a?x=1&y=2", "/c")
    site = crawls.first("/maps/all.xml")
    assert set(crawls.texts) == {"/a?x=1&y=2", "/b"}
    assert site.totals["bad_sitemaps"] == [children[1]]
    assert web.paths.count("/maps/all.xml") == 1


def test_robots_txt_and_noindex_are_obeyed(crawls, web):
    rules = b"User-agent: *\nDisallow: /\n\nUser-agent: gptsmith\nDisallow: /help/staff\n"
    web.routes["/robots.txt"] = Reply(rules)
    web.routes["/help/"] = html(
        "Help", "Hi.", ["staff", "to-staff", "tag", "header", "other", "end"]
    )
    web.routes["/help/to-staff"] = redirect("/help/staff/pay")
    web.routes["/help/tag"] = html(
        "Tag", "Tags.", ["behind"], '<meta name="Robots" content="NOINDEX">'
    )
    web.routes["/help/end"] = html(
        "End", "Ends.", ["past"], '<meta name="robots" content="nofollow">'
    )
    for path, rule in (("/help/header", "noindex"), ("/help/other", "otherbot: noindex")):
        web.routes[path] = Reply(
            html(path, "Text.").encode(), headers=HTML | {"X-Robots-Tag": rule}
        )
    leaves(web, "/help/staff", "/help/staff/pay", "/help/behind", "/help/past")
    crawls.first()
    assert set(crawls.texts) == {"/help/", "/help/behind", "/help/other", "/help/end"}
    assert not [path for path in web.paths if path.startswith("/help/staff")]


def test_nothing_is_fetched_while_robots_txt_fails(crawls, web):
    web.routes["/robots.txt"] = Reply(status=500)
    assert "robots.txt" in crawls.first().error_message
    assert web.paths == ["/robots.txt"]


def test_requests_keep_the_delay_that_robots_txt_asks_for(crawls, web):
    web.routes["/robots.txt"] = Reply(b"User-agent: *\nCrawl-delay: 0.2\n")
    leaves(web, "/help/")
    began = time.monotonic()
    crawls.first()
    assert time.monotonic() - began >= 0.2 * (len(web.paths) - 2)


def test_a_page_is_asked_for_again_after_retry_after(crawls, web):
    times = []

    def busy_once(request):
        times.append(time.monotonic())
        return html("A", "Lamps.") if times[1:] else Reply(status=429, headers={"Retry-After": "1"})

    web.routes["/help/"] = html("Help", "Hi.", ["a"])
    web.routes["/help/a"] = busy_once
    crawls.first()
    assert times[1] - times[0] >= 1
    assert "/help/a" in crawls.texts


def test_a_long_wait_frees_the_worker(crawls, web):
    web.routes["/help/"] = Reply(status=429, headers={"Retry-After": "600"})
    crawler.work(crawls.add())
    assert Site.objects.get().status == "queued"
    assert not Site.due().exists()


def test_a_server_that_only_ever_says_429_is_given_up(crawls, web, monkeypatch):
    monkeypatch.setattr(client, "MAX_SLEEP_SECONDS", 0)
    web.fallback = Reply(status=429, headers={"Retry-After": "0"})
    assert crawls.first().problem == "busy"
    assert len(web.paths) == client.MAX_REFUSALS + 1


def test_a_page_that_fails_once_is_tried_again(crawls, web):
    replies = [html("A", "Lamps."), Reply(status=502)]
    web.routes["/help/"] = html("Help", "Hi.", ["a"])
    web.routes["/help/a"] = lambda request: replies.pop()
    crawls.first()
    assert "/help/a" in crawls.texts


ENDLESS = {
    "months": lambda n: f"/help/events?month={2027 + n // 12}-{n % 12 + 1:02}",
    "days": lambda n: f"/help/events/{2027 + n // 300}/{n // 25 % 12 + 1}/{n % 25 + 1}",
    "filters": lambda n: f"/help/lamps?colour=c{n}&size=s{n}",
    "longer": lambda n: "/help/" + "more/" * n,
}


@pytest.mark.parametrize("address", ENDLESS.values(), ids=ENDLESS)
def test_endless_addresses_do_not_crowd_out_real_pages(crawls, web, address):
    def endless(request):
        if "no-such-page" in request.path or request.path.endswith((".xml", ".txt")):
            return Reply(status=404)
        n = len(web.requests)
        return html("Events", f"Nothing at {n}.", [address(5 * n + step) for step in range(5)])

    web.fallback = endless
    web.routes["/help/"] = html("Help", "Hi.", [address(1), "a"])
    for name, following in zip("abcde", "bcdef", strict=True):
        web.routes[f"/help/{name}"] = html(name, f"Chapter {name}.", [following])
    leaves(web, "/help/f")
    site = crawls.first(max_pages=100)
    assert "/help/f" in crawls.texts
    assert len(web.paths) < 70
    assert site.totals["has_met_traps"]


def test_a_chain_of_links_ends_at_the_limit_of_depth(crawls, web, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DEPTH", 3)
    for n in range(9):
        web.routes[f"/help/{n or ''}"] = html(f"Part {n}", "Text.", [str(n + 1)])
    crawls.first()
    assert len(crawls.texts) == 4


def test_pages_that_differ_in_an_id_are_no_trap(crawls, web):
    links = [f"view.php?lang=en&id={n}" for n in range(60)]
    web.routes["/help/"] = html("Help", "Hi.", links)
    web.routes["/help/view.php"] = lambda request: html("Item", request.path)
    assert crawls.first().totals["added"] == 61


def test_a_higher_limit_reads_the_pages_that_were_left(crawls, web):
    web.routes["/help/"] = html("Help", "Hi.", "abcd")
    leaves(web, *(f"/help/{name}" for name in "abcd"))
    site = crawls.first(max_pages=3)
    assert site.totals["is_capped"]
    assert crawls.problems == {"/help/c": "limit", "/help/d": "limit"}
    assert crawls.again().totals["is_capped"]
    wider = commands.SiteSettings(url=site.url, max_pages=5)
    commands.change(site, wider, crawls.collection.owner)
    assert not crawls.finish().totals["is_capped"]
    assert len(crawls.texts) == 5


@pytest.mark.parametrize(
    "typed",
    ["/help/a, /help/b", "/help/a /help/b", "/a，/b", "{host}/help/a; http://{host}/help/b"],
)
def test_paths_are_understood_as_people_type_them(crawls, web, typed):
    web.routes["/help/"] = html("Help", "Hi.", "abc")
    leaves(web, "/help/a", "/help/b", "/help/c")
    site = crawls.first(exclude=[typed.format(host=web.url.removeprefix("http://"))])
    assert set(crawls.texts) == {"/help/", "/help/c"}
    assert site.totals["unmatched_paths"] == []


def test_a_path_that_matches_nothing_is_named_at_each_refresh(crawls, web):
    web.routes["/help/"] = html("Help", "Hi.", "a")
    assert crawls.first(exclude=["/a", "/arkive"]).totals["unmatched_paths"] == ["/arkive"]
    assert crawls.again().totals["unmatched_paths"] == ["/arkive"]


@pytest.mark.parametrize(
    ("typed", "scheme"),
    [
        ("shop.test/help", "https"),
        ("wiki/hr", "http"),
        ("10.0.0.1:81", "http"),
        ("a.test:443", "https"),
    ],
)
def test_an_address_with_no_scheme_gets_the_likely_one(typed, scheme):
    assert commands.SiteSettings(url=typed).url == f"{scheme}://{typed}"


def test_another_spelling_can_be_added_only_if_the_first_never_worked(crawls, web):
    assert crawls.first("/help").failed
    crawls.add("/help/")
    with pytest.raises(ValidationError):
        crawls.add("/help/index.html")


def test_links_of_one_pattern_leave_room_for_other_pages(crawls, web):
    web.routes["/help/"] = html("Help", "Hi.", [*(f"click?to={n}" for n in range(200)), "a"])
    web.routes["/help/click"] = redirect("/help/")
    leaves(web, "/help/a")
    crawls.first(max_pages=5)
    assert "/help/a" in crawls.texts
