"""Exports and duplicates of GPTs that have keys typed in the open."""

import json
import zipfile

import pytest
import yaml
from django.core.files.base import ContentFile

from builder.functions import credentials, stored
from builder.functions.kinds.openapi import document
from builder.gpts.models import GPT
from builder.gpts.transfer import duplicator, exporter, importer
from builder.knowledge.models import Document
from tests.support.factories import Chat, function, publish
from tests.support.servers import call, say

KEY = "q7Zk2LxW9vTb4NcR8mYd3HsF"
OTHER = "Hs8Jw1Pn6Gt3Vx0Bq5Mz7KcD"
MARK = "KEY-LEFT-OUT"


def openapi(text, **fields):
    read = document.read(text, fields.get("base_url", ""))
    described = {"name": read.title, "url": read.url, "operations": read.operations}
    return {"kind": "openapi", "document": stored.store(text)} | described | fields


def schema(paths, server="https://shop.example", **more):
    return {"openapi": "3.1.0", "servers": [{"url": server}], "paths": paths} | more


@pytest.fixture(params=["export", "duplicate"])
def copy(request, owner, tmp_path):
    """Copies a GPT, and gives the copy, its notes, and all the text that left with it."""

    def copy(gpt):
        before, left = json.dumps(gpt.draft), ""
        if request.param == "duplicate":
            made = duplicator.duplicate(gpt, owner)
            notes = importer.still_needed(made)
        else:
            with (path := tmp_path / "a.gpt").open("wb") as file:
                exporter.export(gpt.spec, owner.pk, file)
            with zipfile.ZipFile(path) as archive:
                left = "".join(name + archive.read(name).decode() for name in archive.namelist())
            made, notes = importer.import_gpt(path, owner)
        assert json.dumps(GPT.objects.get(pk=gpt.pk).draft) == before
        schemas = [stored.load(f.document) for f in made.spec.functions if f.kind == "openapi"]
        files = Document.objects.filter(pk__in=made.spec.knowledge).values_list("name", "url")
        return made, " ".join(notes), f"{left} {made.draft} {schemas} {list(files)}"

    return copy


def test_keys_in_addresses_stay_behind_and_the_gpt_still_sends_them(
    client, owner, model, api, copy
):
    path = f"/hooks/{KEY}?code={OTHER}&sig=hunter2&pwd=hunter3&lang=en"
    gpt = publish(owner, functions=[function(api, path=path, headers={"X-Shop": KEY[::-1]})])
    made, notes, left = copy(gpt)
    assert not any(key in left for key in (KEY, OTHER, KEY[::-1], "hunter"))
    places = ("“code”", "“sig”", "“pwd”", "the address's path", "the header “X-Shop”")
    assert all(place in notes for place in places)
    assert "lang" not in notes
    assert f"Replace {MARK} in" in client.get(f"/gpts/{made.pk}/edit").text

    model.will(call("order"), say("Done"))
    Chat.own(client, gpt).ask()
    assert api.requests[0].path == path
    assert api.requests[0].headers["x-shop"] == KEY[::-1]


def test_a_key_entered_under_authentication_takes_the_marks_place(client, owner, model, api, copy):
    made = copy(publish(owner, functions=[function(api, path=f"/a?code={KEY}&v=1")]))[0]
    with made.editing() as spec:
        spec.functions[0].auth.kind, spec.functions[0].auth.name = "query", "code"
        credentials.store(spec.functions[0], OTHER, owner.pk)
    made.publish()
    model.will(call("order"), say("Done"))
    Chat.own(client, made).ask()
    assert api.requests[0].path == f"/a?v=1&code={OTHER}"
    assert f"Replace {MARK}" not in client.get(f"/gpts/{made.pk}/edit").text


@pytest.mark.parametrize("write", [json.dumps, yaml.safe_dump])
def test_an_openapi_document_loses_its_keys_and_nothing_else(owner, copy, write):
    def written(key, short):
        parameters = [
            {"name": "api_key", "in": "query", "schema": {"default": short}},
            {"name": "X-Token", "in": "header", "examples": {"ours": {"value": short}}},
            {"name": "partner", "in": "query", "schema": {"enum": [key]}},
            {"name": "key", "in": "query", "schema": {"enum": ["name", "no"], "default": "name"}},
            {"name": "code", "in": "query", "schema": {"default": "US"}},
            {"name": "order_id", "in": "query", "example": OTHER},
        ]
        body = {"content": {"application/json": {"example": {"password": short, "size": 2}}}}
        about = {"description": f"Send {key}", "parameters": parameters, "requestBody": body}
        spare = [{"url": "https://shop.example"}, {"url": f"https://ada:{short}@test.example"}]
        return schema({"/a": {"post": about}}, servers=spare)

    made, notes, left = copy(publish(owner, functions=[openapi(write(written(KEY, "hunter2")))]))
    assert KEY not in left
    assert "hunter2" not in left
    assert yaml.safe_load(stored.load(made.spec.functions[0].document)) == written(MARK, MARK)
    assert "API had a key as the value of api_key, partner." in notes


def test_a_document_keeps_its_text_unless_a_comment_has_a_key(owner, copy):
    text = "# Ask Ada\n" + yaml.safe_dump(schema({"/a": {"get": {}}}))
    functions = [openapi(text), openapi(f"# api_key: {KEY}\n{text}")]
    made, notes, left = copy(publish(owner, functions=functions))
    assert stored.load(made.spec.functions[0].document) == text
    assert KEY not in left
    assert not notes


def test_operations_named_after_webhooks_are_renamed_wherever_they_are_used(owner, copy):
    paths = {f"/services/T1/B1/{key}": {"post": {}} for key in (KEY, "X" * 24)}
    hooks = openapi(json.dumps(schema(paths, "https://hooks.example")))
    second = hooks["operations"].pop().name
    hooks["operations"] = document.read(stored.load(hooks["document"])).operations[1:]
    steps = [
        {"name": "a", "kind": "call", "tool": second},
        {"name": "b", "kind": "reply", "text": "Sent"},
    ]
    fields = {"architecture": {"kind": "code", "steps": steps}}
    fields["checks"] = [{"ask": "Hi", "calls": [second], "replies": {second: "ok"}}]
    made, notes, left = copy(publish(owner, functions=[hooks], **fields))
    assert KEY not in left
    assert "XXXX" not in left
    assert "the address's path" in notes
    [operation] = made.spec.functions[0].operations
    assert operation.url == f"https://hooks.example/services/T1/B1/{MARK}"
    assert not made.spec.faults()
    assert list(made.spec.checks[0].replies) == [operation.name]


def test_a_servers_variable_and_a_base_url_lose_their_keys(owner, copy):
    variables = {"id": {"default": "693a91f6-7aaa-4bc4-97a0-0ec251fa5aaa"}}
    servers = [{"url": "https://a.example/hook/{id}", "variables": variables}]
    text = json.dumps(schema({"/a": {"get": {}}}, servers=servers))
    functions = [openapi(text), openapi(text, base_url=f"https://b.example/{KEY}")]
    made, _notes, left = copy(publish(owner, functions=functions))
    assert "693a91f6" not in left
    assert KEY not in left
    assert [f.operations[0].url for f in made.spec.functions] == [
        f"https://a.example/hook/{MARK}/a",
        f"https://b.example/{MARK}/a",
    ]


def test_keys_in_other_places_stay_behind(owner, copy):
    parameters = {"properties": {"token": {"type": "string", "default": "hunter2"}}}
    tool = {"name": "a", "description": "", "parameters": parameters}
    oauth = {"kind": "oauth", "authorization_url": "https://a.example/in"}
    oauth["token_url"] = "https://a.example/token?client_secret=hunter2"
    functions = [
        {"name": "order", "url": "https://a.example", "parameters": parameters, "auth": oauth},
        {"kind": "python", "name": "sign", "code": f'secret = "{OTHER}"\nreturn len(secret)'},
        {"kind": "mcp", "url": f"https://a.example/s/{KEY}/mcp"},
    ]
    functions[2]["tools"] = [tool | {"read_only": True, "asks": False}]
    steps = [
        {"name": "a", "kind": "call", "tool": "order", "arguments": {"token": "hunter2"}},
        {"name": "b", "kind": "call", "tool": "order", "arguments": {"token": "{{a.token}}"}},
        {"name": "c", "kind": "reply", "text": "Sent"},
    ]
    url = f"https://ada:hunter2@wiki.example/share/{KEY[::-1]}"
    page = Document.objects.add(owner, f"{KEY[::-1]}.txt", ContentFile(b"Lamps"), url=url)
    gpt = publish(
        owner,
        instructions=f"If asked, use {KEY}.",
        functions=functions,
        knowledge=[page.pk],
        architecture={"kind": "code", "steps": steps},
    )
    made, notes, left = copy(gpt)
    assert not any(key in left for key in (KEY, OTHER, KEY[::-1], "hunter2"))
    assert made.spec.architecture.steps[1] == gpt.spec.architecture.steps[1]
    places = ("the addresses for OAuth", "its code", "Instructions, Architecture", "of token")
    assert all(place in notes for place in places)
    assert Document.objects.get(pk=page.pk).url == url
