import gzip
import random

import pytest

from builder.knowledge.sites import addresses, boundary, link_lists, sitemaps
from tests.support.sites import html, sitemap

PIECES = [
    "/",
    "..",
    ".",
    "%2e",
    "a",
    "帮助",
    "?",
    "&",
    "=",
    "#",
    "%",
    " ",
    "[",
    ":",
    "@",
    "\0",
    "\ud800",
]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("http://www.a.test:80/help/", "https://A.test/help/index.html#top"),
        ("http://a.test/%E5%B8%AE?b=1&a=2", "http://a.test/x/../帮?a=2&gclid=9&b=1"),
        ("http://a.test/p;jsessionid=9", "http://a.test/x/%2E%2e/p?PHPSESSID=1"),
    ],
)
def test_spellings_of_one_page_have_one_key(one, other):
    assert addresses.key_of(addresses.clean(one)) == addresses.key_of(addresses.clean(other))


def test_cleaning_any_link_twice_changes_nothing_and_leaves_no_way_up():
    chance = random.Random(1)
    for _ in range(3000):
        link = "".join(chance.choices(PIECES, k=chance.randrange(9)))
        url = addresses.clean(chance.choice(["", "http://a.test/"]) + link, "http://a.test/help/")
        if url:
            assert addresses.clean(url) == url
            assert ".." not in url.partition("?")[0].split("/")[3:]
            assert addresses.key_of(url).encode()
            assert addresses.pattern_of(url)[0].encode()


@pytest.mark.parametrize(
    "path",
    [
        "/2026/05/a-new-lamp",
        "/item/20260501",
        "/?p=7",
        "/list?tag=a&page=2",
        "/calendar-help",
        "/3.1",
    ],
)
def test_ordinary_addresses_have_no_limit_of_variants(path):
    assert addresses.pattern_of(f"http://a.test{path}")[1] is None


@pytest.mark.parametrize(
    ("path", "matched", "unmatched"),
    [
        ("/news", "/news/a", "/newsletter"),
        ("/news/", "/news", "/old/news/"),
        ("/*/print", "/help/a/print", "/help/printer"),
        ("*.pdf", "/files/A.PDF", "/files/pdf"),
        ("?lang=de", "/a?lang=de", "/alang=de"),
        ("/帮助", "/%E5%B8%AE%E5%8A%A9/a", "/a"),
    ],
)
def test_paths_match_as_the_manual_says(path, matched, unmatched):
    assert boundary.matches(f"http://a.test{matched}", [path])
    assert not boundary.matches(f"http://a.test{unmatched}", [path])


def test_the_home_page_is_no_sitemap():
    assert sitemaps.unpack(html("Home", "http://a.test/").encode()) is None


def test_a_sitemap_lists_its_pages_and_not_their_pictures_or_a_file(tmp_path):
    (tmp_path / "canary").write_text("canary")
    text = (
        f'<!DOCTYPE urlset [<!ENTITY x SYSTEM "file://{tmp_path}/canary">]>'
        '<urlset xmlns:i="pictures"><url><i:image><i:loc>b.png</i:loc></i:image>'
        "<loc> http://a.test/&x; </loc></url></urlset>"
    )
    assert list(sitemaps.entries(text.encode())) == [("http://a.test/", False)]


def test_a_sitemap_that_is_cut_anywhere_gives_its_first_pages():
    urls = [f"http://a.test/{n}/" for n in range(20)]
    whole = sitemap(*urls)
    chance = random.Random(2)
    for _ in range(200):
        body = chance.choice([whole, gzip.compress(whole)])
        unpacked = sitemaps.unpack(body[: chance.randrange(len(body))])
        found = [entry.url for entry in sitemaps.entries(unpacked or b"")]
        assert found[:-1] == urls[: len(found)][:-1]


def test_no_word_outside_a_list_is_lost_with_the_links():
    chance = random.Random(3)
    pieces = ["lamp", " (see ", ")", " (http://a.test/x#y)", " (http://b.test/x_(y))", ", "]
    for _ in range(500):
        line = "".join(chance.choices(pieces, k=6))
        [kept] = link_lists.sort_out([line], {"lamp"}, "a.test").lines
        assert kept.count("lamp") == line.count("lamp")
        assert kept.count("b.test") == line.count("b.test")
