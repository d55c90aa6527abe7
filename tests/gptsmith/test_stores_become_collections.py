"""The vector stores of an earlier release open as collections.

The released data has none, so one is added to it, in the tables of that release.
"""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import httpx2
import pytest

from gptsmith.backups.create import DATABASE

STORED = Path(__file__).with_name("releases") / "249037d"
MADE = json.loads((STORED / "made.json").read_text())
FILE = "file-f98be1b496143a361b4a1911"
WHEN = "'2027-01-01 12:00:00'"
ROWS = f"""
UPDATE knowledge_document SET purpose = 'assistants' WHERE id = '{FILE}';
INSERT INTO knowledge_store (id, name, description, metadata, used_at, created_at, owner_id)
    VALUES ('vs_old', 'Policies', '', '{{"team": "hr"}}', {WHEN}, {WHEN}, 1);
INSERT INTO knowledge_batch (id, cancelled, created_at, store_id)
    VALUES ('vsfb_old', false, {WHEN}, 'vs_old');
INSERT INTO knowledge_member (attributes, cancelled, created_at, batch_id, document_id, store_id)
    VALUES ('{{"country": "uk"}}', false, {WHEN}, 'vsfb_old', '{FILE}', 'vs_old');
"""
OLD_ROWS = """
from django.db import connection
from django.db.migrations.loader import MigrationLoader

last = [("knowledge", "0012_reranker_restarts")]
old = MigrationLoader(connection).project_state(last).apps.get_model
owner = User.objects.create_user("ada").pk
content = old("knowledge.Content").objects.create(owner_id=owner, size=1)
document = old("knowledge.Document").objects.create(content=content, name="a.md")
store = old("knowledge.Store").objects.create(owner_id=owner, name="Policies")
store.members.create(document=document, batch=store.batches.create(), attributes={"year": 2026})
"""
NEW_ROWS = """
collection = Collection.objects.usable_by(User.objects.get()).get(everyone=False)
member = collection.batches.get().members.get(collection=collection, key="", page=None)
print(collection.name, member.document.name, member.attributes)
"""


def add_store(database):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(ROWS)


def use_database(app, database, request):
    app.env.pop("DATABASE_URL", None)
    if database == "postgresql":
        app.env["DATABASE_URL"] = request.getfixturevalue("postgresql").database()


def check_store(app):
    headers = {"Authorization": f"Bearer {MADE['key']}"}
    with httpx2.Client(base_url=f"{app.url}/v1/vector_stores", headers=headers, timeout=40) as api:
        assert api.get("/vs_old").json()["metadata"] == {"team": "hr"}
        [file] = api.get("/vs_old/file_batches/vsfb_old/files").json()["data"]
        assert file["id"] == FILE
        [found] = api.post("/vs_old/search", json={"query": "台灯"}).json()["data"]
        assert found["attributes"] == {"country": "uk"}
    script = "print(Collection.objects.editable_by(1).get(everyone=False).title)"
    assert app.result_of("shell", "-c", script) == "Policies"


def test_a_data_folders_store_opens(app, model_server):
    app.use(model_server).env.pop("DATABASE_URL", None)
    with zipfile.ZipFile(STORED / "data.zip") as archive:
        archive.extractall(app.data)
    add_store(app.data / DATABASE)
    check_store(app.serve())


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_a_backups_store_opens(app, model_server, database, request):
    use_database(app.use(model_server), database, request)
    with (
        zipfile.ZipFile(STORED / "backup.zip") as old,
        zipfile.ZipFile(app.folder / "backup.zip", "w") as new,
    ):
        add_store(changed := old.extract(DATABASE, app.folder))
        new.write(changed, DATABASE)
        for name in set(old.namelist()) - {DATABASE}:
            new.writestr(name, old.read(name))
    try:
        done = app.command("restore", "backup.zip")
        assert done.returncode == 0, done.stderr
        check_store(app.serve())
    finally:
        # Before its database goes.
        app.close()


def test_postgresql_is_migrated_in_place_with_its_stores(app, request):
    use_database(app, "postgresql", request)
    app.result_of("migrate", "accounts")
    app.result_of("migrate", "knowledge", "0012")
    assert app.command("shell", "-c", OLD_ROWS).stderr == ""
    app.result_of("migrate")
    assert app.result_of("shell", "-c", NEW_ROWS) == "Policies a.md {'year': 2026}"
