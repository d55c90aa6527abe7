"""Adding a site, changing it, and who may do so."""

import pytest

from builder.accounts.models import User
from builder.functions.models import PrivateHost
from builder.gpts.models import GPT
from builder.knowledge.models import Collection, Site
from tests.support.factories import browser_of, publish
from tests.support.site_rows import crawled_site, site_page


@pytest.fixture
def collection(owner):
    return Collection.objects.create(owner=owner, name="Help")


def add(client, collection, **fields):
    return client.post(f"/collections/{collection.pk}/sites/new", fields)


def test_an_address_is_all_that_a_site_needs(client, owner, collection, api):
    reply = add(client, collection, url=f" {api.url}/help#top ")
    site = collection.sites.get()
    assert "close-dialog" in reply["HX-Trigger"]
    assert (site.url, site.refresh, site.max_pages) == (f"{api.url}/help", "daily", 2000)
    assert site.pending
    assert site.added_by == owner
    assert not api.requests


def test_paths_are_given_one_on_each_line(client, collection, api):
    paths = {"include": f"/a/\r\n\r\n {api.url}/b/* ", "exclude": "print"}
    add(client, collection, url=api.url, refresh="weekly", max_pages=5, **paths)
    site = collection.sites.get()
    assert (site.include, site.exclude) == (["/a/", "/b/*"], ["print"])
    assert (site.refresh, site.max_pages) == ("weekly", 5)


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("url", "", "required"),
        ("url", "ftp://127.0.0.1", "Give a web address"),
        ("url", "http://ann:pw@127.0.0.1", "can have no password"),
        ("include", "/a\tb", "Give one path on each line"),
        ("exclude", "/a\n" * 101, "at most 100 paths"),
        ("max_pages", "0", "greater than or equal to 1"),
        ("max_pages", "10001", "less than or equal to 10000"),
        ("refresh", "hourly", "valid choice"),
    ],
)
def test_a_mistake_is_told_at_its_field(client, collection, api, field, value, message):
    reply = add(client, collection, **{"url": api.url, field: value})
    errors = reply.context["form"].errors
    assert list(errors) == [field]
    assert message in errors[field][0]
    assert ('class="fold" open' in reply.text) == (field != "url")
    assert not Site.objects.exists()


def test_a_private_address_is_refused_in_the_persons_language(client, collection, api, settings):
    settings.PRIVATE_HOSTS = []
    path = f"/collections/{collection.pk}/sites/new"
    reply = client.post(path, {"url": api.url}, headers={"Accept-Language": "zh-CN"})
    assert "管理员" in reply.context["form"].errors["url"][0]
    assert not Site.objects.exists()


def test_a_host_that_is_kept_for_admins_is_widened_by_no_one_else(client, owner, api, settings):
    settings.PRIVATE_HOSTS = []
    PrivateHost.objects.create(entry="127.0.0.1")
    site = crawled_site(owner, url=api.url)
    path = f"/sites/{site.pk}/settings"
    assert "only admins" in client.post(path, {"include": "/secret"}).text
    assert client.post(path, {"refresh": "weekly"}).status_code == 204
    site.refresh_from_db()
    assert (site.include, site.refresh) == ([], "weekly")


def test_the_same_address_is_refused_however_it_is_written(client, collection, api):
    add(client, collection, url=f"{api.url}/帮助")
    assert "here already" in add(client, collection, url=f"{api.url}/%E5%B8%AE%E5%8A%A9/").text
    assert collection.sites.count() == 1


def test_a_gpts_site_gets_a_collection_that_is_its_owners(owner, api):
    gpt = publish(owner)
    editor = User.objects.create_user("editor")
    gpt.set_role(editor, "edit")
    browser_of(editor).post(f"/gpts/{gpt.pk}/sites/new", {"url": f"{api.url}/%E5%B8%AE%E5%8A%A9/"})
    collection = Collection.objects.get(owner=owner, gpt=gpt)
    gpt = GPT.objects.get()
    assert collection.name == f"127.0.0.1:{api.server_port}/帮助"
    assert collection.sites.get().added_by == editor
    assert gpt.spec.stores == [collection.pk]
    assert gpt.published.spec.stores == []


def test_a_gpt_takes_an_address_once(client, owner, api):
    path = f"/gpts/{publish(owner).pk}/sites/new"
    client.post(path, {"url": api.url})
    assert "here already" in client.post(path, {"url": api.url}).text
    assert Collection.objects.count() == 1


def test_settings_show_what_is_stored_and_other_paths_start_a_refresh(client, owner, api):
    site = crawled_site(owner, url=api.url, exclude=["/a", "/b"])
    path = f"/sites/{site.pk}/settings"
    assert "/a\n/b</textarea>" in client.get(path).text
    client.post(path, {"url": f"{api.url}/other", "exclude": "/a"})
    site.refresh_from_db()
    assert (site.url, site.exclude) == (api.url, ["/a"])
    assert site.pending


def test_a_site_is_refreshed_stopped_and_removed(client, owner):
    site = crawled_site(owner)
    client.post(f"/sites/{site.pk}/refresh")
    assert Site.objects.get().pending
    client.post(f"/sites/{site.pk}/stop")
    assert not Site.objects.get().pending
    client.post(f"/sites/{site.pk}/remove")
    assert not Site.objects.exists()


def test_only_a_page_that_was_removed_by_hand_is_brought_back(client, owner):
    site = crawled_site(owner)
    closed = site_page(site, "/a", problem="robots")
    removed = site_page(site, "/b", problem="removed")
    client.post(f"/sites/{site.pk}/pages/{closed.pk}/restore")
    assert not Site.objects.get().pending
    client.post(f"/sites/{site.pk}/pages/{removed.pk}/restore")
    assert Site.objects.get().pending
    assert list(site.pages.order_by("pk").values_list("problem", flat=True)) == ["robots", ""]
    assert site.pages.exclude(rank=None).get() == removed


@pytest.mark.parametrize(
    ("role", "may_see", "may_edit"),
    [
        ("edit", True, True),
        ("gpt editor", True, True),
        ("use", True, False),
        ("everyone", True, False),
        ("gpt user", False, False),
        ("admin", False, False),
        ("stranger", False, False),
    ],
)
def test_controls_are_for_those_who_may_edit(owner, role, may_see, may_edit):
    person = User.objects.create_user("ann", is_staff=role == "admin")
    gpt = publish(owner)
    collection = Collection.objects.create(owner=owner, gpt=gpt, everyone=role == "everyone")
    if role in ("edit", "use"):
        collection.set_role(person, role)
    if role.startswith("gpt"):
        gpt.set_role(person, "edit" if role == "gpt editor" else "use")
    site = crawled_site(owner, collection=collection)
    page = site_page(site, "/a", problem="removed")
    client = browser_of(person)
    listed = client.get(f"/collections/{collection.pk}/sites?edit=1")
    pages = client.get(f"/sites/{site.pk}/pages")
    assert {listed.status_code, pages.status_code} == {200 if may_see else 404}
    assert ("Refresh now" in listed.text) == may_edit
    assert ("Bring back" in pages.text) == may_edit
    actions = ["settings", "refresh", "stop", f"pages/{page.pk}/restore", "remove"]
    paths = [f"/sites/{site.pk}/{action}" for action in actions]
    for path in [f"/collections/{collection.pk}/sites/new", *paths]:
        assert (client.post(path).status_code != 404) == may_edit, path
