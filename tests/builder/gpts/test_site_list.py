"""What the list of sites says, and how it keeps itself current."""

import html
import re
from datetime import timedelta

import pytest
from django.db import connection
from django.template.loader import render_to_string
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from django.utils.html import strip_tags

from builder.gpts import web_addresses
from builder.knowledge.models import Content, Site
from tests.support.factories import document, publish
from tests.support.site_rows import crawled_site, site_page

SURVEY = {"begun": True}


def listed(site, **options):
    context = {"collection": site.collection, "can_edit": True} | options
    return render_to_string("sites/list.html", context)


def words(markup):
    return " ".join(html.unescape(strip_tags(markup)).split())


def poll(client, markup):
    return client.get(html.unescape(re.search(r'hx-get="([^"]*pages=[^"]*)"', markup)[1]))


def from_now(**span):
    return timezone.now() + timedelta(**span)


def being_read(owner, **fields):
    under_way = {"status": "working", "due_at": from_now(seconds=15), "survey": SURVEY}
    site = crawled_site(owner, kept=2, **under_way | fields)
    site_page(site, "/next", rank=0)
    return site


def test_a_site_at_rest_says_how_current_it_is_and_is_not_polled(owner):
    times = {"crawled_at": from_now(minutes=-190), "next_crawl_at": from_now(minutes=1250)}
    markup = listed(crawled_site(owner, 3, totals={"added": 2, "removed": 1}, **times))
    assert "3 pages, updated 3 hours ago · Next refresh in 20 hours" in words(markup)
    assert "2 added, 0 changed, 1 removed" in words(markup)
    assert 'hx-trigger="every' not in markup


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"status": "queued", "survey": None}, "Waiting to be read"),
        ({"survey": None}, "Looking for pages"),
        ({}, "Reading: 2 of 3 pages"),
        ({"status": "queued"}, "2 of 3 pages The site asked for a pause"),
    ],
)
def test_a_site_under_way_is_polled_and_can_be_stopped(owner, fields, expected):
    markup = listed(being_read(owner, **fields))
    assert expected in words(markup)
    assert "Stop" in words(markup)
    assert 'hx-trigger="every' in markup


@pytest.mark.parametrize("kept", [0, 2])
def test_a_failure_says_why_and_whether_pages_still_answer(owner, kept):
    site = crawled_site(owner, kept, status="failed", problem="status", detail="<b>503")
    markup = listed(site)
    assert "HTTP &lt;b&gt;503" in markup
    assert ("still answer" in markup) == bool(kept)


def test_a_stop_is_no_alarm(owner):
    markup = listed(crawled_site(owner, 1, status="failed", problem="stopped"))
    assert "Reading was stopped" in markup
    assert 'class="problem"' not in markup


@pytest.mark.parametrize(
    ("totals", "expected"),
    [
        ({"is_capped": True}, "limit of 2,000, so some were not read. Raise the limit in Settings"),
        ({"spared": 40}, "40 pages went missing at once"),
        ({"has_met_traps": True}, "without end"),
        ({"bad_sitemaps": ["http://127.0.0.1/map.xml"]}, "may be missing: 127.0.0.1/map.xml"),
    ],
)
def test_what_a_refresh_left_undone_is_told(owner, totals, expected):
    assert expected in words(listed(crawled_site(owner, totals=totals)))


def test_pages_that_need_scripts_are_counted(owner):
    site = crawled_site(owner)
    site_page(site, "/a", problem="scripts")
    site_page(site, "/b", problem="scripts")
    assert "2 pages are empty without JavaScript" in words(listed(site))


def test_the_list_is_polled_until_its_pages_are_indexed(owner):
    site = crawled_site(owner, 1)
    site.collection.members.create(document=document(owner, "a.md", "A"), page=site.pages.get())
    Content.objects.update(due_at=timezone.now())
    assert "1 page is still being indexed" in listed(site)
    assert 'hx-trigger="every' in listed(site)


def test_remove_stays_left_out_after_a_poll(client, owner):
    site = being_read(owner)
    assert "/remove" in listed(site)
    markup = listed(site, removable=False)
    Site.objects.update(status="ready", due_at=None)
    changes = poll(client, markup).text
    assert "Refresh now" in changes
    assert "/remove" not in markup + changes


def test_a_poll_leaves_the_buttons_alone_and_tells_of_new_pages(client, owner):
    site = being_read(owner)
    markup = listed(site)
    assert "HX-Trigger" not in poll(client, markup)
    site.pages.update(rank=None, digest="a")
    reply = poll(client, markup)
    assert "3 of 3 pages" in reply.text
    assert "<button" not in reply.text
    assert "indexing" in reply["HX-Trigger"]


def test_polling_ends_when_the_collection_is_gone(client, owner):
    reply = client.get("/collections/vs_gone/sites", headers={"HX-Request": "true"})
    assert reply.status_code == 286


def test_failed_pages_come_before_skipped_ones_and_are_paged(client, owner):
    site = crawled_site(owner, 1)
    for number in range(50):
        site_page(site, f"/a{number:02}", problem="noindex")
    site_page(site, "/z", problem="status", detail="500", digest="z")
    first = words(client.get(f"/sites/{site.pk}/pages").text)
    assert "1 page failed 127.0.0.1/help/z The server answered HTTP 500. Its earlier" in first
    assert first.index("1 page failed") < first.index("50 pages skipped")
    assert "/a49" not in first
    assert "/a49" in client.get(f"/sites/{site.pk}/pages?page=2").text


def test_what_other_sites_say_stays_text(client, owner):
    site = crawled_site(owner)
    site_page(site, "", url="javascript:alert(1)", problem="moved", detail="<img src=x>")
    site_page(site, '/"><img src=x>', problem="empty")
    markup = client.get(f"/sites/{site.pk}/pages").text
    assert "<img" not in markup
    assert markup.count("<a ") == markup.count('rel="noopener noreferrer nofollow"') == 1


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://Example.com/%E5%B8%AE%E5%8A%A9/", "example.com/帮助"),
        ("http://example.com/a%2Fb%20c", "example.com/a%2Fb%20c"),
        # GBK, and a mark that turns the text around.
        ("http://example.com/%B0%EF/%E2%80%AE", "example.com/%B0%EF/%E2%80%AE"),
    ],
)
def test_an_address_is_shown_as_people_read_it(url, expected):
    assert web_addresses.readable(url) == expected


def test_the_home_page_marks_the_gpts_whose_sites_failed_with_one_query(client, owner):
    for problem in ("busy", "no_pages", "stopped"):
        site = crawled_site(owner, status="failed", problem=problem)
        publish(owner, stores=[site.collection_id])
    publish(owner, stores=[crawled_site(owner).collection_id])
    with CaptureQueriesContext(connection) as queries:
        assert client.get("/").text.count("could not be refreshed") == 2
    assert sum("knowledge_site" in query["sql"] for query in queries) == 1
