import json
import sqlite3
import stat
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import httpx2
import pytest
from django.core.exceptions import ValidationError

from gptsmith.backups import DATABASE, KEYS, LABEL, back_up
from gptsmith.restoring import restore


def data_folder(folder):
    (folder / "files").mkdir(parents=True)
    for name in (*KEYS, "files/0"):
        (folder / name).write_text(folder.name)
    with closing(sqlite3.connect(folder / DATABASE)) as database:
        database.executescript(
            "PRAGMA journal_mode=WAL; CREATE TABLE django_migrations (app, name);"
            "CREATE TABLE file (name); INSERT INTO file VALUES (0)"
        )
    return folder


def contents(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in paths}


@pytest.fixture
def backup(tmp_path):
    back_up(data_folder(tmp_path / "source"), tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


def test_from_a_running_server_to_a_new_folder(app):
    (app.folder / "a.txt").write_text("lamp")
    app.serve()
    path = "/s/" + app.share(knowledge=["a.txt"]).partition("/s/")[2]
    assert app.command("backup", "b.zip").returncode == 0
    assert stat.S_IMODE((app.folder / "b.zip").stat().st_mode) == 0o600
    assert "Stop it first" in app.command("restore", "b.zip", "--overwrite").stderr
    app.close()
    app.env["GPTSMITH_DATA"] = str(new := app.folder / "new")
    assert app.command("restore", "b.zip").returncode == 0
    assert "--overwrite" in app.command("restore", "b.zip").stderr
    assert all((new / key).read_text() == (app.data / key).read_text() for key in KEYS)
    assert [file.read_text() for file in new.glob("files/*/*")] == ["lamp"]
    assert "Shop" in httpx2.get(app.serve().url + path).text


def test_each_file_that_the_database_names_is_there_despite_a_writer(tmp_path):
    folder, stop = data_folder(tmp_path / "source"), threading.Event()

    def replace_files():
        with closing(sqlite3.connect(folder / DATABASE, 30, isolation_level=None)) as database:
            number = 0
            while not stop.wait(0.001):
                (folder / f"files/{number + 1}").write_text("new")
                database.execute("UPDATE file SET name = name + 1")
                (folder / f"files/{number}").unlink()
                number += 1

    (writer := threading.Thread(target=replace_files)).start()
    try:
        for number in range(10):
            back_up(folder, tmp_path / "backup.zip")
            (new := tmp_path / str(number)).mkdir()
            restore(new, tmp_path / "backup.zip", overwrite=False)
            with closing(sqlite3.connect(new / DATABASE)) as database:
                [(name,)] = database.execute("SELECT name FROM file")
            assert (new / f"files/{name}").read_text()
    finally:
        stop.set()
        writer.join()


def test_overwrite_replaces_everything_even_a_damaged_database(backup, tmp_path):
    folder = data_folder(tmp_path / "mine")
    (folder / "files/later").write_text("later")
    (folder / DATABASE).write_text("damaged" * 999)
    restore(folder, backup, overwrite=True)
    assert {path.name for path in contents(folder)} == {DATABASE, *KEYS, "0"}
    assert (folder / "files/0").read_text() == "source"


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"files/../../out": "x"}, "leads out"),
        ({LABEL: json.dumps({"format": 2})}, "newer"),
        ({DATABASE: "no database" * 99}, "damaged"),
        ({"files/0": None}, "damaged"),
        ({}, "damaged"),
    ],
)
def test_a_bad_backup_changes_nothing(backup, tmp_path, change, complaint):
    with zipfile.ZipFile(backup) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()} | change
    with zipfile.ZipFile(backup, "w") as archive:
        for name in filter(entries.get, entries):
            archive.writestr(name, entries[name])
    if not change:
        backup.write_bytes(backup.read_bytes().replace(b"source", b"rotten"))
    before = contents(folder := data_folder(tmp_path / "mine"))
    with pytest.raises(ValidationError, match=complaint):
        restore(folder, backup, overwrite=True)
    assert contents(folder) == before


def test_a_failure_halfway_puts_the_old_data_back(backup, tmp_path, monkeypatch):
    before, replace = contents(folder := data_folder(tmp_path / "mine")), Path.replace

    def failing(here, there):
        if here.match("*.partial/signing.key"):
            raise OSError("The disk failed")
        return replace(here, there)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(ValidationError, match="disk failed"):
        restore(folder, backup, overwrite=True)
    assert contents(folder) == before
