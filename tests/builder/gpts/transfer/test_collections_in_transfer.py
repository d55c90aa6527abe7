"""Collections and sites in exports, imports and duplicates. Nothing is fetched here."""

import zipfile
from datetime import timedelta

import pytest
import yaml
from django.contrib.messages import get_messages
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from builder.accounts.models import Asker, User
from builder.gpts import cleanup, own_sites, searchable
from builder.gpts.models import GPT
from builder.gpts.transfer import page_copies
from builder.gpts.transfer.duplicator import duplicate
from builder.gpts.transfer.importer import import_gpt
from builder.knowledge import ingest, members
from builder.knowledge.models import Collection, Content, Document, Site
from builder.knowledge.sites.settings import SiteSettings
from tests.support.factories import browser_of, document, publish
from tests.support.knowledge_collections import collection_of, put_file, put_page, read_site

HELP = "https://shop.example/help/"
ONLY_UK = {"only": {"type": "eq", "key": "country", "value": "uk"}}


@pytest.fixture
def other(owner):
    return User.objects.create_user("other")


@pytest.fixture
def export(tmp_path):
    """A function that exports a draft in the browser, and gives the file and its gpt.yaml."""

    def download(gpt, person=None):
        path = tmp_path / "shop.gpt"
        path.write_bytes(browser_of(person or gpt.owner).get(f"/gpts/{gpt.pk}/export").getvalue())
        return path, yaml.safe_load(zipfile.ZipFile(path).read("gpt.yaml"))

    return download


@pytest.fixture
def import_yaml(owner, tmp_path):
    def write_and_import(**fields):
        folder = tmp_path / "folder"
        (folder / "hr").mkdir(parents=True)
        (folder / "hr/leave.md").write_text("25 days")
        (folder / "empty.md").touch()
        (folder / "gpt.yaml").write_text(yaml.dump({"format": 1, "name": "Shop"} | fields))
        return import_gpt(folder, owner)

    return write_and_import


def add_read_site(gpt, url=HELP, **settings):
    site = own_sites.add(gpt, SiteSettings(url=url, **settings), gpt.owner)
    Site.objects.filter(pk=site.pk).update(due_at=None, status="ready", crawled_at=timezone.now())
    put_page(site, "lamps", "Lamps", "Lamps can be returned.")
    return site


def by_country(owner):
    """A collection as the API makes one, in which two files have one name."""
    collection = collection_of(owner)
    for country in ("uk", "de"):
        file = document(owner, "leave.md", f"Leave in {country}")
        attributes = {"country": country, "year": 2026, "rate": 0.5, "live": True, "code": "007"}
        collection.members.create(document=file, attributes=attributes)
    return collection


def files_of(collection):
    rows = collection.members.order_by("pk")
    return list(rows.values_list("document__name", "document__content__sha256", "attributes"))


def answering(gpt):
    ids = searchable.document_ids(gpt.spec, gpt.owner_id, Asker(user_id=gpt.owner_id))
    found = Document.objects.filter(pk__in=ids)
    return sorted(each.content.file.read().decode() for each in found)


def test_a_gpt_with_no_collections_has_no_new_fields(owner, export):
    expired = collection_of(owner, idle_days=1, used_at=timezone.now() - timedelta(2))
    gpt = publish(owner, stores=["vs_deleted", expired.pk], searching=ONLY_UK)
    assert export(gpt)[1] == {"format": 1, "name": "Shop"}


def test_a_gpts_own_site_travels_as_its_settings(owner, other, export):
    gpt = publish(owner)
    add_read_site(gpt, exclude=["/help/old"], refresh="weekly")
    path, fields = export(gpt)
    assert fields["sites"] == [{"url": HELP, "exclude": ["/help/old"], "refresh": "weekly"}]
    assert zipfile.ZipFile(path).namelist() == ["gpt.yaml"]
    imported = import_gpt(path, other)[0]
    site = imported.own_collections.get().sites.get()
    assert imported.spec.stores == [site.collection_id]
    assert site.added_by == other
    assert site.refresh == "weekly"
    assert site.pending


def test_a_collection_travels_with_its_paths_attributes_and_sites(owner, other, export):
    collection = by_country(owner)
    Collection.objects.update(description="For staff", everyone=True)
    for path in ("hr/pay.md", "it/pay.md", "IT/a?b.md"):
        put_file(collection, path, f"In {path}")
    files = files_of(collection)
    put_page(read_site(collection, max_pages=7), "lamps", "Lamps", "A page")
    imported = import_gpt(
        export(publish(owner, stores=[collection.pk], searching=ONLY_UK))[0], other
    )[0]
    copy = Collection.objects.get(owner=other)
    assert (copy.name, copy.description) == ("Handbook", "For staff")
    assert not copy.everyone
    assert files_of(copy) == files
    assert copy.sites.get().max_pages == 7
    assert answering(imported) == ["Leave in uk"]


def test_of_a_file_whose_new_edition_failed_the_one_that_answers_travels(owner, other, export):
    collection = collection_of(owner, {"pay.pdf.md": "Old"})
    members.add_file(collection, "pay.pdf.md", ContentFile(b"\0\0\0"))
    ingest.finish(Document.objects.all())
    assert collection.members.count() == 2
    imported = import_gpt(export(publish(owner, stores=[collection.pk]))[0], other)[0]
    assert answering(imported) == ["Old"]


def test_someone_elses_collection_is_named_and_never_packed(owner, other, export):
    shared = collection_of(other, {"pay.md": "Pay"})
    read_site(shared)
    shared.set_role(owner, "edit")
    unshared = collection_of(other, {"pay.md": "Pay"}, name="Takeover")
    path, fields = export(publish(owner, stores=[shared.pk, unshared.pk]))
    assert fields == {"format": 1, "name": "Shop", "collections_left_out": ["Handbook"]}
    assert zipfile.ZipFile(path).namelist() == ["gpt.yaml"]
    assert "“Handbook” is someone else's" in import_gpt(path, owner)[1][0]


def test_an_editor_takes_nothing_of_a_collection_that_they_may_not_use(owner, other, export):
    collection = by_country(owner)
    read_site(collection)
    gpt = publish(owner, stores=[collection.pk])
    gpt.set_role(other, "edit")
    path, fields = export(gpt, other)
    assert fields == {"format": 1, "name": "Shop", "collections_left_out": ["Handbook"]}
    assert zipfile.ZipFile(path).namelist() == ["gpt.yaml"]
    notes = []
    assert duplicate(gpt, other, notes).spec.stores == []
    assert "“Handbook” is someone else's" in notes[0]
    assert not Content.objects.filter(owner=other).exists()
    collection.set_role(other, "use")
    assert len(export(gpt, other)[1]["collections"][0]["files"]) == 2


def test_files_that_were_added_beside_a_gpts_own_site_are_duplicated(owner, other):
    gpt = publish(owner)
    gpt.set_role(other, "edit")
    put_file(add_read_site(gpt).collection, "a.md", "A")
    copy = duplicate(gpt, other)
    assert answering(copy) == ["A"]
    assert copy.own_collections.get().sites.count() == 1


def test_a_key_in_a_sites_address_is_not_passed_on(owner, export):
    gpt = publish(owner, stores=[(collection := collection_of(owner)).pk])
    add_read_site(gpt, f"{HELP}?api_key=hunter2")
    read_site(collection, "https://wiki.example/?token=hunter2")
    members.add_file(collection, "a.md", ContentFile(b"A"), url=f"{HELP}a.md?sig=hunter2")
    path, fields = export(gpt)
    assert "hunter2" not in str(fields)
    notes = import_gpt(path, owner)[1]
    duplicate(gpt, owner, notes)
    assert len(notes) == 3
    assert all("KEY-LEFT-OUT had a key in its address" in note for note in notes)
    assert Site.objects.count() == 2
    assert "hunter2" in gpt.own_collections.get().sites.get().url


def test_a_site_and_a_file_can_be_bare_strings(import_yaml):
    collections = [{"name": 2026, "files": ["hr/leave.md"], "sites": ["shop.example/help/"]}]
    gpt, _notes = import_yaml(sites=["shop.example/help/"], collections=collections)
    assert [site.url for site in Site.objects.all()] == [HELP, HELP]
    assert Collection.objects.get(name="2026").members.get().document.name == "hr/leave.md"
    assert len(gpt.spec.stores) == 2


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"sites": [{"url": "ftp://shop.example"}]}, "sites.0.url: Give a web address"),
        ({"sites": [{"url": HELP, "depth": 3}]}, "sites.0.depth"),
        ({"sites": [{"url": HELP, "refresh": "hourly"}]}, "not 'hourly'"),
        ({"sites": HELP}, "valid list"),
        ({"sites": [HELP, HELP]}, "same address"),
        ({"sites": [HELP, HELP.rstrip("/")]}, "here already"),
        ({"collections": [{"files": ["missing.md"]}]}, "not in the GPT's folder"),
        ({"collections": [{"files": ["../outside.md"]}]}, "outside"),
        ({"collections": [{"files": ["hr/leave.md", "empty.md"]}], "sites": [HELP]}, "empty.md"),
        ({"collections": [{"everyone": True}]}, "collections.0.everyone"),
        ({"requested_stores": ["vs_1"]}, "requested_stores"),
    ],
)
def test_a_refused_import_says_why_and_leaves_nothing(import_yaml, fields, complaint):
    with pytest.raises(ValidationError) as refusal:
        import_yaml(**fields)
    assert complaint in refusal.value.messages[0]
    assert not any(model.objects.exists() for model in (GPT, Collection, Content))


def test_the_browser_queues_the_crawl_and_names_the_hosts(client, owner, export):
    gpt = publish(owner, stores=[(collection := collection_of(owner)).pk])
    add_read_site(gpt)
    read_site(collection, "https://wiki.example/")
    file = SimpleUploadedFile("shop.gpt", export(gpt)[0].read_bytes())
    response = client.post("/bring", {"source": "file", "file-file": file})
    [note] = get_messages(response.wsgi_request)
    assert str(note) == "Its pages will be fetched from shop.example, wiki.example."
    assert Site.objects.exclude(due_at=None).count() == 2


def test_a_duplicate_attaches_the_collections_that_its_owner_may_use(client, owner, other):
    third = User.objects.create_user("third")
    open_to_all = collection_of(third, {"a.md": "A"}, everyone=True)
    closed = collection_of(third, {"b.md": "B"}, name="Board")
    closed.set_role(owner, "use")
    stores = [open_to_all.pk, closed.pk, "vs_deleted"]
    gpt = publish(owner, stores=stores, searching=ONLY_UK)
    assert duplicate(gpt, owner).spec.stores == stores[:2]
    gpt.set_role(other, "edit")
    response = browser_of(other).post(f"/gpts/{gpt.pk}/duplicate")
    copy = GPT.objects.get(owner=other)
    assert copy.spec.stores == stores[:1]
    assert copy.spec.searching == gpt.spec.searching
    assert "“Board” is someone else's" in str(*get_messages(response.wsgi_request))
    assert Collection.objects.count() == Document.objects.count() == 2


def test_the_owners_duplicate_has_the_pages_at_once_and_outlives_its_source(owner, monkeypatch):
    monkeypatch.setattr(page_copies, "BATCH_SIZE", 1)
    gpt = publish(owner)
    site = add_read_site(gpt, max_pages=7)
    put_page(site, "desks", "Desks", "Desks cannot.")
    site.pages.create(key="gone", url=f"{HELP}gone", problem="removed")
    contents = list(Content.objects.values())
    copy = duplicate(gpt, owner)
    cleanup.delete(gpt)
    copied = copy.own_collections.get().sites.get()
    assert answering(copy) == ["Desks cannot.", "Lamps can be returned."]
    assert list(Content.objects.values()) == contents
    assert copied.pages.filter(problem="removed").exists()
    assert copied.max_pages == 7
    assert not copied.pending
    assert copied.next_crawl_at > timezone.now() + timedelta(hours=23)


def test_an_editors_duplicate_reads_the_site_itself(owner, other):
    gpt = publish(owner)
    gpt.set_role(other, "edit")
    add_read_site(gpt)
    copied = duplicate(gpt, other).own_collections.get(owner=other).sites.get()
    assert copied.pending
    assert copied.added_by == other
    assert not copied.pages.exists()


def test_a_site_that_an_attached_collection_has_too_is_duplicated(owner):
    gpt = publish(owner, stores=[(collection := collection_of(owner)).pk])
    add_read_site(gpt)
    read_site(collection)
    assert len(duplicate(gpt, owner).spec.stores) == 2
