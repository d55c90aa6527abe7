import json
import stat
import zipfile
from pathlib import Path

import httpx2
import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from builder.accounts.models import User
from builder.knowledge.models import Collection, CollectionShare, Document, Member, Site, SitePage
from gptsmith.backups import create, restore, tables
from gptsmith.backups.create import DATABASE, KEYS, MANIFEST
from gptsmith.databases.sqlite.base import DatabaseWrapper
from tests.support.factories import document, publish
from tests.support.knowledge_collections import collection_of, put_page, read_site


@pytest.fixture(autouse=True)
def _any_database(monkeypatch):
    """Django's tests refuse to open a database that the settings do not name."""
    monkeypatch.setattr(DatabaseWrapper, "ensure_connection", lambda d: d.connection or d.connect())


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in paths}


@pytest.fixture
def backup(owner, settings, tmp_path):
    document(owner, "a.txt", "source")
    create.back_up(settings.DATA_DIR, tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


@pytest.fixture
def folder(tmp_path, settings, monkeypatch):
    """Another data folder, on SQLite, whose database is damaged."""
    monkeypatch.setattr(restore, "is_postgresql", lambda: False)
    (files := tmp_path / "mine/files").mkdir(parents=True)
    for name in (*KEYS, DATABASE, "files/later"):
        (files.parent / name).write_text("mine" * 999)
    return files.parent


@pytest.mark.slow
def test_a_running_servers_backup_is_restored_to_a_new_folder(app, settings):
    (app.folder / "a.txt").write_text("lamp")
    app.serve()
    path = "/s/" + app.share(knowledge=["a.txt"]).partition("/s/")[2]
    assert app.command("backup", "b.zip").returncode == 0
    assert stat.S_IMODE((app.folder / "b.zip").stat().st_mode) == 0o600
    assert "Stop it first" in app.command("restore", "b.zip", "--overwrite").stderr
    app.close()
    app.env["GPTSMITH_DATA"] = str(new := app.folder / "new")
    app.env.pop("DATABASE_URL", None)
    assert app.command("restore", "b.zip").returncode == 0
    assert "--overwrite" in app.command("restore", "b.zip").stderr
    assert all((new / key).read_text() == (app.data / key).read_text() for key in KEYS)
    assert [file.read_text() for file in new.glob("files/knowledge/*")] == ["lamp"]
    (new / DATABASE).write_text("damaged" * 999)
    assert app.command("restore", "b.zip", "--overwrite").returncode == 0
    assert "Shop" in httpx2.get(app.serve().url + path).text


def test_a_file_that_comes_and_goes_meanwhile_is_not_named(owner, settings, tmp_path, monkeypatch):
    stage_files, passes = create._stage_files, []

    def meddle(stage):
        passes.append(stage)
        if len(passes) == 2:
            Document.objects.discard()
            document(owner, "y.txt", "second")
        kept = stage_files(stage)
        if len(passes) == 1:
            document(owner, "x.txt", "first")
        return kept

    monkeypatch.setattr(create, "_stage_files", meddle)
    create.back_up(settings.DATA_DIR, tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        files = [archive.read(name) for name in archive.namelist() if name.startswith("files/")]
        assert files == [b"second"]
        assert b"y.txt" in archive.read(DATABASE)
        assert b"x.txt" not in archive.read(DATABASE)


def test_collections_and_a_crawl_under_way_are_restored_row_for_row(owner, settings, folder):
    collection = collection_of(owner, {"hr/leave.md": "25 days"}, gpt=publish(owner))
    collection.set_role(User.objects.create_user("other"), "edit")
    site = read_site(collection, added_by=owner, include=["/help/"], totals={"added": 1})
    put_page(site, "lamps", "Lamps", "Lamps can be returned.")
    site.pages.update(validators={"etag": "1"}, staged={"data": "Changed"})
    site.pages.create(key="waiting", url=f"{site.url}desks", rank=1)
    Site.objects.update(status="working", due_at=timezone.now(), survey={"start_url": site.url})
    create.back_up(settings.DATA_DIR, folder.parent / "backup.zip")
    restore.restore(folder, folder.parent / "backup.zip", overwrite=True)
    with tables.staged(folder / DATABASE) as alias:
        for model in (Collection, CollectionShare, Member, Document, Site, SitePage):
            rows = model.objects.order_by("pk").values()
            assert list(rows.using(alias)) == list(rows)
    assert {b"25 days", b"Lamps can be returned."} <= set(contents(folder).values())


def test_overwrite_replaces_everything(backup, folder):
    (killed := folder / "restore-abc.partial").mkdir()
    (killed / KEYS[0]).write_text("mine")
    restore.restore(folder, backup, overwrite=True)
    assert b"source" in contents(folder).values()
    assert not any(data.startswith(b"mine") for data in contents(folder).values())


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"files/../../out": "x"}, "leads out"),
        ({MANIFEST: json.dumps({"format": 2})}, "newer"),
        ({DATABASE: "no database" * 99}, "damaged"),
        ({KEYS[0]: None}, "damaged"),
        ({}, "damaged"),
    ],
)
def test_a_bad_backup_changes_nothing(backup, folder, change, complaint):
    with zipfile.ZipFile(backup) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()} | change
    with zipfile.ZipFile(backup, "w") as archive:
        for name in filter(entries.get, entries):
            archive.writestr(name, entries[name])
    if not change:
        backup.write_bytes(backup.read_bytes().replace(b"source", b"rotten"))
    before = contents(folder)
    with pytest.raises(ValidationError, match=complaint):
        restore.restore(folder, backup, overwrite=True)
    assert contents(folder) == before


def test_a_failure_halfway_puts_the_old_data_back(backup, folder, monkeypatch):
    before, replace = contents(folder), Path.replace

    def failing(here, there):
        if here.match("*.partial/signing.key"):
            raise OSError("The disk failed")
        return replace(here, there)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(ValidationError, match="disk failed"):
        restore.restore(folder, backup, overwrite=True)
    assert contents(folder) == before


@pytest.mark.slow
@pytest.mark.parametrize("running_on", ["sqlite", "postgresql"])
def test_a_server_on_the_other_database_keeps_its_files(app, postgresql, running_on):
    urls = {"sqlite": "", "postgresql": postgresql.database()}
    app.env["DATABASE_URL"] = urls.pop(running_on)
    app.serve()
    [app.env["DATABASE_URL"]] = urls.values()
    release = Path(__file__).parents[1] / "releases" / "0.1.0.zip"
    assert "Stop it first" in app.command("restore", release, "--overwrite").stderr
