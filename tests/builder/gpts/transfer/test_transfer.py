import io
import json
import time
import zipfile

import pytest
from django.contrib.messages import get_messages
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from PIL import Image

from builder.accounts.models import Secret, User
from builder.functions import credentials, stored
from builder.functions.kinds.openapi import document
from builder.gpts import cleanup, pictures
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.gpts.transfer import duplicator
from builder.gpts.transfer.importer import import_gpt
from builder.knowledge.models import Document
from gptsmith.management.commands import gpt as gpt_command
from tests.support.factories import publish

SCHEMA = """
openapi: 3.1.0
info: {title: Orders}
servers: [{url: /v1}]
paths: {/a: {get: {operationId: a}}, /b: {post: {operationId: b}}}
"""
SHOP = "https://shop.example"
TOOL = {"name": "stock", "description": "", "parameters": {}, "read_only": True, "asks": True}


def add(owner, name, text, **details):
    return Document.objects.add(owner, name, ContentFile(text.encode()), **details).pk


def openapi(operations):
    read = document.read(SCHEMA, "", f"{SHOP}/api.yaml")
    where = {"url": read.url, "source_url": f"{SHOP}/api.yaml", "document": stored.store(SCHEMA)}
    return {"kind": "openapi", "name": "Orders", "operations": read.operations[operations]} | where


@pytest.fixture
def gpt(owner):
    Image.new("RGB", (9, 9)).save(picture := io.BytesIO(), "PNG")
    names = ["a.txt", "a.txt", "A.txt", "..", "a\\b?.txt", "说" * 200 + ".md"]
    files = [add(owner, name, f"text {n}") for n, name in enumerate(names)]
    files.append(add(owner, "page.html", "hi", encoding="cp1252", url=f"{SHOP}/page"))
    huge = {"properties": {"n": {"type": "number", "maximum": 1.5e308}}}
    spec = Spec(
        name="Shop",
        instructions="  One \n\ntwo\r\n\x85三\n",
        starters=["no", "1e3", "007", "null", "", "a\nb"],
        picture=pictures.store(picture),
        knowledge=files,
        interpreter_files=files[1:2],
        architecture={"kind": "code", "steps": [{"name": "r", "kind": "reply", "text": "Hi"}]},
        checks=[{"ask": "Hi", "calls": []}],
        tuning={"temperature": 0},
        functions=[
            {"name": "order", "url": SHOP + "/{id}", "auth": {"kind": "bearer"}},
            {"kind": "python", "name": "area", "code": "if 1:\n    return 2\n"},
            {"kind": "client", "name": "where", "parameters": huge},
            {"kind": "gpt", "name": "other", "gpt": "asst_1"},
            {"kind": "mcp", "url": f"{SHOP}/mcp", "tools": [TOOL]},
            openapi(slice(1, 2)),
            openapi(slice(0)),
        ],
    )
    credentials.store(spec.functions[0], "hunter2", owner.pk)
    return GPT.objects.create(owner=owner, draft=spec.model_dump())


@pytest.fixture
def other(owner):
    return User.objects.create_user("other")


def substance(gpt):
    """The spec, with what each id stands for in its place."""
    fields = gpt.spec.model_dump()
    for key in ("knowledge", "interpreter_files"):
        rows = [Document.objects.get(pk=pk) for pk in fields[key]]
        fields[key] = [(d.name, d.url, d.content.sha256, d.content.encoding) for d in rows]
        assert all(default_storage.exists(d.content.file.name) for d in rows)
    for function in fields["functions"]:
        del function["id"], function["auth"]["secret"]
        function["document"] = function.get("document") and stored.load(function["document"])
    return fields | {"picture": default_storage.exists(pictures.path(fields["picture"]))}


def exported(client, gpt, tmp_path):
    (tmp_path / "a.gpt").write_bytes(client.get(f"/gpts/{gpt.pk}/export").getvalue())
    return tmp_path / "a.gpt"


def bring(client, source, **fields):
    form = {f"{source}-{name}": value for name, value in fields.items()}
    response = client.post("/bring", form | {"source": source})
    return response, " ".join(map(str, get_messages(response.wsgi_request)))


def test_an_export_reads_back_equal_without_its_secrets(client, gpt, other, tmp_path):
    copy, notes = import_gpt(path := exported(client, gpt, tmp_path), other)
    assert substance(copy) == substance(gpt)
    assert "Enter the secret for order in the editor." in notes
    written = zipfile.ZipFile(path).read("gpt.yaml").decode()
    assert not any(word in written for word in ("hunter2", "secret", "fn_", "file-"))


def test_uploads_travel_as_files(client, owner, other, tmp_path):
    uploads = [add(owner, "prices.csv", "1,2"), add(other, "theirs.txt", "private")]
    gpt = publish(owner, knowledge=[add(owner, "rules.txt", "rules")], uploads=uploads)
    imported = import_gpt(exported(client, gpt, tmp_path), other)[0]
    for copy in map(substance, [imported, duplicator.duplicate(gpt, other)]):
        assert [file[0] for file in copy["knowledge"]] == ["rules.txt", "prices.csv"]
        assert copy["interpreter_files"] == copy["knowledge"][1:]
        assert copy["uploads"] == []


def test_the_command_exports_what_is_published(owner, tmp_path):
    with (gpt := publish(owner)).editing() as spec:
        spec.name = "Draft"
    call_command("gpt", "export", gpt.pk, str(tmp_path / "a.gpt"))
    assert import_gpt(tmp_path / "a.gpt", owner)[0].spec.name == "Shop"


def test_a_stranger_can_neither_export_nor_duplicate(client, gpt, other):
    client.force_login(other)
    assert client.get(f"/gpts/{gpt.pk}/export").status_code == 404
    assert client.post(f"/gpts/{gpt.pk}/duplicate").status_code == 404


@pytest.mark.parametrize("deleted", [0, 1])
def test_a_duplicate_and_its_source_outlive_each_other(client, gpt, deleted):
    before = substance(gpt)
    response = client.post(f"/gpts/{gpt.pk}/duplicate")
    pair = [gpt, copy := GPT.objects.exclude(pk=gpt.pk).get()]
    assert response.url == f"/gpts/{copy.pk}/edit"
    assert copy.spec.name == "Copy of Shop"
    assert not copy.spec.functions[0].auth.secret
    cleanup.delete(pair.pop(deleted))
    assert substance(pair[0]) | {"name": "Shop"} == before
    assert Secret.objects.count() == deleted


def test_another_persons_duplicate_outlives_the_owners_account(gpt, owner, other):
    before, copy = substance(gpt), duplicator.duplicate(gpt, other)
    cleanup.delete(gpt)
    owner.delete()
    assert substance(copy) | {"name": "Shop"} == before


def test_a_custom_gpt_arrives_whole(client, owner):
    files = [SimpleUploadedFile(name, name.encode()) for name in ("a.txt", "b.txt")]
    schema = SCHEMA + "components: {securitySchemes: {key: {scheme: bearer}}}"
    fields = {"name": "Shop", "starters": "A\r\n\r\nB", "schema": schema, "base_url": SHOP}
    notes = bring(client, "custom", knowledge=files, **fields)[1]
    spec = GPT.objects.get().spec
    assert spec.starters == ["A", "B"]
    assert len(spec.knowledge) == 2
    assert spec.action_count == 2
    assert "Enter the secret for Orders" in notes


def test_an_assistant_arrives_and_says_what_was_left_out(client, owner):
    tools = [
        {"type": "function", "function": {"name": "where", "description": None}},
        {"type": "file_search", "file_search": {"max_num_results": 9}},
        {"type": "teleport"},
    ]
    given = {"name": None, "model": "gpt-4o", "tools": tools, "temperature": 0.2, "top_p": 1.0}
    given["tool_resources"] = {"file_search": {"vector_store_ids": ["vs_1"]}}
    notes = bring(client, "assistant", json=json.dumps(given))[1]
    spec = GPT.objects.get().spec
    assert [(f.kind, f.name) for f in spec.functions] == [("client", "where")]
    assert spec.model == ""
    assert spec.stores == []
    assert spec.searching.passages == 9
    assert spec.tuning.model_dump(exclude_none=True) == {"temperature": 0.2}
    assert all(words in notes for words in ("gpt-4o", "teleport", "files were left out"))


@pytest.mark.parametrize(
    ("source", "fields", "complaint"),
    [
        ("custom", {}, "Name"),
        ("custom", {"name": "Shop", "schema": "a: ["}, "Actions schema"),
        ("custom", {"name": "Shop", "schema": SCHEMA, "base_url": SHOP}, "empty.txt"),
        ("assistant", {"json": "{"}, "Invalid JSON"),
        ("assistant", {"json": "{}"}, "not an assistant"),
        ("assistant", {"json": '{"tools": [{"type": "function"}]}'}, "name"),
        ("file", {"file": SimpleUploadedFile("a.gpt", b"no zip")}, "not a .gpt file"),
    ],
)
def test_a_refusal_says_why_and_leaves_nothing(client, owner, tmp_path, source, fields, complaint):
    files = [SimpleUploadedFile("a.txt", b"a"), SimpleUploadedFile("empty.txt", b"")]
    response = bring(client, source, knowledge=files, **fields)[0]
    assert response.status_code >= 400
    assert complaint in response.text
    assert not GPT.objects.exists()
    assert not list(tmp_path.glob("media/*/*"))


def test_a_draft_with_unfinished_steps_can_be_brought_back(client, owner, tmp_path):
    steps = [{"name": "a", "kind": "call", "tool": "gone"}]
    draft = Spec(architecture={"kind": "code", "steps": steps}).model_dump()
    path = exported(client, gpt := GPT.objects.create(owner=owner, draft=draft), tmp_path)
    with pytest.raises(ValidationError):
        import_gpt(path, owner)
    response, notes = bring(client, "file", file=SimpleUploadedFile("a.gpt", path.read_bytes()))
    assert response.status_code == 302
    assert gpt.spec.faults()[0] in notes


def test_keys_typed_into_headers_and_addresses_are_not_passed_on(client, owner, other, tmp_path):
    url = SHOP + "/a?v=2&API%5Fkey=hunter2&token={token}&page_token=7"
    headers = {"Authorization": "Bearer hunter2", "apikey": "hunter2", "X-Version": "2"}
    functions = [
        {"name": "order", "url": url, "headers": headers},
        {"kind": "mcp", "url": f"{SHOP}/mcp?access_token=hunter2", "tools": [TOOL]},
        openapi(slice(1)) | {"source_url": f"{SHOP}/api.yaml?key=hunter2"},
    ]
    page = add(owner, "page.html", "hi", url=f"{SHOP}/page?signature=hunter2")
    draft = Spec(name="Shop", functions=functions, knowledge=[page]).model_dump()
    gpt = GPT.objects.create(owner=owner, draft=draft)
    call_command("gpt", "export", gpt.pk, path := tmp_path / "shop.gpt")
    assert b"hunter2" not in zipfile.ZipFile(path).read("gpt.yaml")
    imported, notes = import_gpt(path, other)
    assert notes[0].startswith("Enter the secret for order in the editor.")
    for copy in (imported, duplicator.duplicate(gpt, other)):
        assert "hunter2" not in json.dumps(copy.draft)
        assert copy.spec.functions[0].url == url.replace("hunter2", "KEY-LEFT-OUT")
        assert copy.spec.functions[0].headers["X-Version"] == "2"
    assert gpt.spec.functions[0].headers == headers


@pytest.mark.processes
def test_a_slow_import_says_what_it_is_waiting_for(owner, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("Some notes")
    (tmp_path / "gpt.yaml").write_text("{format: 1, name: Shop, knowledge: [a.txt]}")
    monkeypatch.setattr(gpt_command, "QUIET_SECONDS", 0.01)
    finish = gpt_command.ingest.finish

    # A reader that an earlier test left running can be done before the first report is due.
    def finish_slowly(documents):
        time.sleep(0.3)
        finish(documents)

    monkeypatch.setattr(gpt_command.ingest, "finish", finish_slowly)
    monkeypatch.setattr(gpt_command.vectors, "finish", lambda documents: time.sleep(0.3))
    out, err = io.StringIO(), io.StringIO()
    call_command("gpt", "import", tmp_path, "--owner", "someone", stdout=out, stderr=err)
    assert "Reading the knowledge files (" in err.getvalue()
    assert "Indexing passages for search by meaning, 1 in all (" in err.getvalue()
    assert json.loads(out.getvalue())["id"]
