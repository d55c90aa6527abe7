from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from builder.gpts import attached, cleanup, own_sites, site_schedule
from builder.knowledge import members
from builder.knowledge.embedding import vectors
from builder.knowledge.models import Document, Site, SitePage
from builder.knowledge.sites import commands, crawler, tasks
from tests.support.factories import publish
from tests.support.servers import HANG_UP, Reply
from tests.support.sites import html, redirect, sitemap

TOPICS = ["returns", "postage", "bulbs", "shades", "hours", "repairs", "gifts", "trade", "jobs"]
PATHS = [f"/help/{topic}" for topic in TOPICS]
SIGN_IN = html("Welcome back", '<form><input name="u"><input type="password"></form>Forgot it?')
OUTAGES = {
    "hang up": HANG_UP,
    "503": Reply(status=503),
    "403": Reply(status=403),
    "404": Reply(status=404),
    "sign-in page": SIGN_IN,
    "sign-in redirect": redirect("/login?next=x"),
    "home redirect": redirect("/elsewhere", 302),
    "bot check": html("Just a moment...", "Checking your connection."),
    "error page": html("Something went wrong", "Try later."),
    "chinese": html("系统维护中", "请稍后再试。"),
    "unknown notice": lambda request: html("Hoppla", f"{request.path} fehlt, Nr. {id(request)}"),
    "noindex notice": html("Hoppla", "Bald zurück.", head='<meta name="robots" content="noindex">'),
    "json": Reply({"error": "upstream"}),
    "empty": html("", ""),
}


@pytest.fixture
def before(crawls, web):
    """The texts of a site that has been read once."""
    web.routes["/help/"] = html("Help", "Ask us anything.", TOPICS)
    for topic in TOPICS:
        web.routes[f"/help/{topic}"] = html(topic.title(), f"What we say on {topic}.")
    crawls.first()
    assert len(crawls.texts) == 10
    return crawls.texts


def test_a_changed_page_is_replaced_and_alone_embedded(embedded, before, crawls, web):
    vectors.finish(Document.objects.all())
    embedded()
    earlier = Document.objects.get(name="Returns")
    web.routes["/help/returns"] = html("Returns", "Now 60 days.")
    assert crawls.again().totals["changed"] == 1
    vectors.finish(Document.objects.all())
    assert embedded() == ["Returns\n# Returns\n\nNow 60 days."]
    assert crawls.texts == before | {"/help/returns": "# Returns\n\nNow 60 days."}
    assert earlier.content.passages.exists()


def test_the_old_text_answers_until_the_new_one_is_read(before, crawls, web):
    web.routes["/help/returns"] = html("Returns", "Now 60 days.")
    commands.refresh(Site.objects.all())
    commands.finish(Site.objects.all())
    editions = crawls.collection.members.filter(document__name="Returns").order_by("pk")
    assert [each.document.content.passage_count for each in editions] == [1, 0]


def test_a_refresh_asks_whether_each_page_has_changed(before, crawls, web):
    crawls.again()
    asked = [request for request in web.requests if request.path in before]
    assert len(asked) == 10
    assert all("if-none-match" in request.headers for request in asked)


def test_the_same_text_in_other_markup_stores_nothing(before, crawls, web):
    ids = set(Document.objects.values_list("pk", flat=True))
    web.has_etags = False
    for path in before:
        web.routes[path] = web.routes[path].replace("<body>", '<body data-token="f00">')
    crawls.again()
    assert set(Document.objects.values_list("pk", flat=True)) == ids


def test_a_price_that_changes_on_every_page_is_no_outage(crawls, web):
    for price in (10, 12):
        web.routes["/help/"] = html("Help", "Hi.", "123")
        for n in "123":
            web.routes[f"/help/{n}"] = html(f"Lamp {n}", f"It costs {price}.")
        site = crawls.again() if price == 12 else crawls.first()
    assert site.totals["changed"] == 3


@pytest.mark.parametrize(
    "reply",
    [
        Reply(status=404),
        Reply(status=410),
        html("X", "Y.", head='<meta name="robots" content="none">'),
    ],
)
def test_a_removed_page_leaves_and_can_come_back(before, crawls, web, reply):
    page, web.routes["/help/gifts"] = web.routes["/help/gifts"], reply
    assert crawls.again().totals["removed"] == 1
    assert set(crawls.texts) == set(before) - {"/help/gifts"}
    web.routes["/help/gifts"] = page
    crawls.again()
    assert crawls.texts == before


def test_a_page_that_now_leads_to_the_start_leaves(crawls, web):
    web.fallback = redirect("/help/", 302)
    web.routes |= {"/help/": html("Help", "Hi.", "a"), "/help/a": html("A", "Lamps.")}
    crawls.first()
    del web.routes["/help/a"]
    crawls.again()
    assert set(crawls.texts) == {"/help/"}


def test_a_page_that_nothing_links_to_any_more_stays(before, crawls, web):
    web.routes["/help/"] = html("Help", "Ask us anything.")
    crawls.again()
    assert crawls.texts == before


@pytest.mark.parametrize("status", [301, 302])
def test_a_page_that_moves_is_kept_at_its_new_address(before, crawls, web, status):
    web.routes["/help/presents"] = web.routes["/help/gifts"]
    web.routes["/help/gifts"] = redirect("/help/presents", status)
    crawls.again()
    assert set(crawls.texts) == set(before) - {"/help/gifts"} | {"/help/presents"}


def test_a_copy_follows_its_original_and_outlives_it(crawls, web):
    web.routes["/help/"] = html("Help", "Hi.", "ab")
    web.routes["/help/a"] = web.routes["/help/b"] = html("Lamp", "Brass.")
    crawls.first()
    web.routes["/help/a"] = web.routes["/help/b"] = html("Lamp", "Steel.")
    crawls.again()
    assert "Steel" in crawls.texts["/help/a"]
    del web.routes["/help/a"]
    crawls.again()
    assert set(crawls.texts) == {"/help/", "/help/b"}


@pytest.mark.parametrize("reply", OUTAGES.values(), ids=OUTAGES)
def test_an_outage_empties_nothing_and_is_reported(before, crawls, web, reply):
    routes, web.routes, web.fallback = web.routes, {}, reply
    site = crawls.again()
    assert crawls.texts == before
    assert site.failed
    assert site.error_message
    web.routes, web.fallback = routes, Reply(status=404)
    assert not crawls.again().failed
    assert crawls.problems == {}


@pytest.mark.parametrize("reply", OUTAGES.values(), ids=OUTAGES)
def test_an_outage_behind_a_cached_start_empties_nothing(before, crawls, web, reply):
    web.routes |= dict.fromkeys(PATHS, reply)
    crawls.again()
    assert crawls.texts == before
    assert set(crawls.problems) == set(PATHS)


def test_a_site_of_one_page_survives_an_unknown_notice(crawls, web):
    web.routes["/help/"] = html("Help", "Hi.")
    crawls.first()
    web.routes, web.fallback = {}, OUTAGES["unknown notice"]
    assert crawls.again().failed
    assert "Hi." in crawls.texts["/help/"]


def test_a_document_survives_a_page_in_its_place(crawls, web):
    web.routes |= {"/help/": html("Help", "Hi.", ["a.csv"]), "/help/a.csv": Reply(b"a,b\n1,49\n")}
    crawls.first()
    web.routes["/help/a.csv"] = html("Hoppla", "Bald zurück.")
    crawls.again()
    assert "49" in crawls.texts["/help/a.csv"]


def test_a_site_that_dies_in_mid_crawl_loses_no_page(before, crawls, web):
    def die(request):
        web.routes, web.fallback = {}, HANG_UP
        return Reply(status=404)

    web.routes["/help/returns"] = die
    assert crawls.again().failed
    assert crawls.texts == before


def test_most_pages_leave_at_once_only_when_a_later_day_agrees(before, crawls, web):
    web.routes = {"/help/": web.routes["/help/"]}
    assert crawls.again().totals["spared"] == 9
    SitePage.objects.exclude(missing_since=None).update(missing_since=timezone.now() - timedelta(1))
    assert crawls.again().totals["removed"] == 9


def test_a_path_that_is_left_out_later_leaves(before, crawls):
    site = Site.objects.get()
    narrower = commands.SiteSettings(url=site.url, exclude=["/help/jobs"])
    commands.change(site, narrower, crawls.collection.owner)
    crawls.finish()
    assert set(crawls.texts) == set(before) - {"/help/jobs"}


def test_a_page_that_was_removed_by_hand_stays_out(before, crawls, web):
    members.remove(crawls.collection.members.filter(document__name__in=["Jobs", "Help"]))
    crawls.again()
    assert set(crawls.texts) == set(before) - {"/help/jobs", "/help/"}
    assert "/help/jobs" not in web.paths


@pytest.mark.parametrize(("refresh", "days"), [("daily", 1), ("weekly", 7), ("manual", None)])
def test_the_schedule_queues_the_next_crawl(crawls, web, monkeypatch, refresh, days):
    monkeypatch.setattr(tasks.crawl_sites, "delay", lambda: None)
    web.routes["/help/"] = html("Help", "Hi.")
    crawls.first(refresh=refresh)
    began = timezone.now()
    queued_on = None
    for day in range(9):
        monkeypatch.setattr(timezone, "now", lambda day=day: began + timedelta(day))
        site_schedule.sweep()
        if queued_on is None and Site.due().exists():
            queued_on = day
    assert queued_on == days


def test_a_stopped_crawl_keeps_what_it_has_and_fetches_no_more(crawls, web):
    def stop(request):
        commands.stop(Site.objects.get())
        return html("Last", "Too late.")

    web.routes["/help/"] = html("Help", "Hi.", TOPICS)
    web.routes |= {path: html(path, "Text.") for path in PATHS} | {"/help/gifts": stop}
    site = crawls.first()
    assert (site.problem, site.pending) == ("stopped", False)
    assert set(crawls.texts) == {"/help/", *PATHS[:6]}
    assert Document.objects.count() == 7
    assert web.paths[-1] == "/help/gifts"


def test_a_second_worker_leaves_a_crawl_alone(crawls, web):
    def start(request):
        crawler.work(Site.objects.get())
        return html("Help", "Hi.")

    web.routes["/help/"] = start
    crawls.first()
    assert web.paths.count("/help/") == 1


def test_a_crawl_that_gave_way_goes_on_where_it_was(crawls, web, monkeypatch):
    monkeypatch.setattr(crawler, "TURN_SECONDS", 0)
    web.routes["/help/"] = html("Help", "Hi.", TOPICS)
    web.routes |= {path: html(path, "Text.") for path in [*PATHS, "/shop/"]}
    first, second = crawls.add(), crawls.add("/shop/")
    crawler.work(first)
    assert Site.due().first() == second
    commands.finish(Site.objects.all())
    assert Site.objects.get(pk=first.pk).totals["added"] == 10
    assert web.paths.count("/help/") == 1


def test_a_download_that_redirects_anew_each_time_is_one_page(crawls, web):
    web.routes["/help/"] = html("Help", "Hi.", ["prices"])
    for price in (49, 59):
        web.routes["/help/prices"] = redirect(f"/files/prices.csv?until={price}", 302)
        web.routes["/files/prices.csv"] = Reply(f"item,price\nlamp,{price}\n".encode())
        crawls.again() if price == 59 else crawls.first()
        assert str(price) in crawls.texts["/help/prices"]


@pytest.mark.parametrize("is_published", [False, True])
def test_a_site_that_only_earlier_versions_have_is_not_fetched(owner, monkeypatch, is_published):
    monkeypatch.setattr(tasks.crawl_sites, "delay", lambda: None)
    gpt = publish(owner)
    site = own_sites.add(gpt, commands.SiteSettings(url="http://shop.test/"), owner)
    gpt.publish()
    attached.detach(gpt, site.collection_id)
    if is_published:
        gpt.publish()
    Site.objects.update(due_at=None, next_crawl_at=timezone.now())
    site_schedule.sweep()
    assert Site.due().exists() != is_published


def test_a_sites_collection_that_was_given_a_file_outlives_its_gpt(owner):
    gpt = publish(owner)
    site = own_sites.add(gpt, commands.SiteSettings(url="http://shop.test/"), owner)
    members.add_file(site.collection, "prices.txt", ContentFile(b"Lamps cost 49."))
    cleanup.delete(gpt)
    assert Document.objects.get().name == "prices.txt"


@pytest.mark.parametrize("price", [49, 59])
def test_a_document_leaves_when_its_link_goes_to_a_new_edition(crawls, web, price):
    web.routes["/help/"] = html("Help", "Hi.", ["/prices.csv?v=1", "/old.csv"])
    web.routes["/prices.csv?v=1"] = Reply(b"item,price\nlamp,49\n")
    web.routes["/old.csv"] = redirect("/moved.csv")
    web.routes["/moved.csv"] = Reply(b"item,count\nbulb,7\n")
    crawls.first()
    assert crawls.again().totals["removed"] == 0
    web.routes["/help/"] = html("Help", "Hi.", ["/prices.csv?v=2", "/old.csv"])
    web.routes["/prices.csv?v=2"] = Reply(f"item,price\nlamp,{price}\n".encode())
    crawls.again()
    assert set(crawls.texts) == {"/help/", "/prices.csv?v=2", "/moved.csv"}


@pytest.mark.parametrize("reply", OUTAGES.values(), ids=OUTAGES)
def test_a_document_stays_while_the_page_that_links_to_it_is_down(before, crawls, web, reply):
    web.routes["/help/gifts"] = html("Gifts", "See the list.", ["/gifts.csv"])
    web.routes["/gifts.csv"] = Reply(b"item,price\nlamp,49\n")
    crawls.again()
    web.routes |= dict.fromkeys(PATHS, reply)
    crawls.again()
    assert "/gifts.csv" in crawls.texts


@pytest.mark.parametrize(
    "notice",
    [
        html("Page not found", "Try a search."),
        html("Hmm", "Sorry, the page you are looking for could not be found."),
        html("系统提示", "对不起，该文章不存在或已被删除！"),
    ],
)
def test_a_page_that_says_that_it_is_gone_leaves(before, crawls, web, notice):
    web.routes["/help/gifts"] = notice
    assert crawls.again().totals["removed"] == 1


def test_a_page_leaves_though_the_site_has_a_new_page_for_what_is_missing(before, crawls, web):
    del web.routes["/help/gifts"]
    web.fallback = html("Hoppla", "Hier ist nichts.")
    crawls.again()
    assert set(crawls.texts) == set(before) - {"/help/gifts"}


def test_a_new_title_alone_renames_a_page(before, crawls, web):
    web.routes["/help/gifts"] = web.routes["/help/gifts"].replace("<title>Gifts", "<title>Presents")
    assert crawls.again().totals["changed"] == 0
    assert Document.objects.get(url__endswith="/gifts").name == "Presents"


def test_a_page_that_has_led_to_another_for_days_leaves(before, crawls, web):
    web.routes["/help/gifts"] = redirect("/help/", 302)
    crawls.again()
    assert crawls.texts == before
    SitePage.objects.filter(problem="detour").update(missing_since=timezone.now() - timedelta(4))
    crawls.again()
    assert set(crawls.texts) == set(before) - {"/help/gifts"}


def test_votes_change_no_page(crawls, web):
    votes = "Brass.</p><p>Was this article helpful? {} out of 9 found this helpful"
    web.routes["/help/"] = html("Lamps", votes.format(3))
    crawls.first()
    web.routes["/help/"] = html("Lamps", votes.format(4))
    assert crawls.again().totals["changed"] == 0


FAULTS = [
    html("Maintenance", "We are down for maintenance. Back soon."),
    html("Gifts", "Something went wrong. Please try again later."),
    html(
        "Access denied", "You do not have permission to open this resource on this server at all."
    ),
    "<html><b>Fatal error</b>: Uncaught PDOException: SQLSTATE[HY000] in /var/www/db.php:12",
]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("is_everywhere_else", [False, True])
def test_a_fault_at_one_page_leaves_its_text(before, crawls, web, fault, is_everywhere_else):
    web.routes["/help/gifts"] = fault
    if is_everywhere_else:
        web.fallback = fault
    crawls.again()
    assert crawls.texts == before
    assert crawls.problems == {"/help/gifts": "error_page"}


def test_an_article_about_a_fault_is_kept_and_can_change(crawls, web):
    advice = "Our API returns this when over {} calls a second arrive. Retry after 30 seconds."
    web.routes["/help/"] = html("Help", "Hi.", ["503"])
    web.routes["/help/503"] = html("503 Service Unavailable", advice.format(100))
    crawls.first()
    web.routes["/help/503"] = html("503 Service Unavailable", advice.format(200))
    crawls.again()
    assert "200 calls" in crawls.texts["/help/503"]


def test_what_every_page_says_moves_on_when_its_page_leaves(crawls, web):
    footer = "<footer><p>Open Monday to Friday 9:00–17:30</p>"
    web.routes["/map.xml"] = Reply(sitemap(*(web.url + path for path in PATHS)))
    for path in PATHS:
        web.routes[path] = html(path, "Lamps and their shades.").replace("<footer>", footer)
    crawls.first("/map.xml")
    del web.routes[PATHS[0]]
    crawls.again()
    assert [path for path, text in crawls.texts.items() if "17:30" in text] == [PATHS[1]]


def test_a_product_that_sells_out_is_no_fault(before, crawls, web):
    web.routes["/help/bulbs"] = html("Bulbs", "Currently unavailable. Back soon!")
    assert crawls.again().totals["changed"] == 1
