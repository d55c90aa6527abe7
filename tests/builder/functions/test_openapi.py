import json
import random
import re
from typing import Annotated

import httpx2
import pytest
from fastapi import Cookie, FastAPI, Form, Header, Query, UploadFile
from jsonschema import Draft202012Validator
from pydantic import BaseModel

from builder.functions import arguments
from builder.functions.kinds.openapi import document, requests
from builder.functions.kinds.openapi.function import OpenApi
from builder.functions.schema import Auth
from builder.gpts.models import GPT
from builder.lib import event_loop
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from tests.support.factories import Chat, offered_tools, publish, statuses
from tests.support.servers import calls
from tests.support.whitespace import one_line

SERVER = [{"url": "https://shop.example/v1"}]


def read(paths, base_url="", **top):
    return document.read(
        json.dumps({"openapi": "3.1.0", "servers": SERVER, "paths": paths} | top), base_url
    )


def one(operation, path="/a", method="post", **top):
    return read({path: {method: operation}}, **top).operations[0]


def body(schema, kind="application/json", **more):
    return {"requestBody": {"content": {kind: {"schema": schema, **more}}}}


class Part(BaseModel):
    id: int
    name: str | None = None
    parts: list["Part"] = []


def shop():
    app = FastAPI()

    @app.put("/parts/{id}/{label}")
    def change(
        id: int,
        label: str,
        part: Part,
        tags: Annotated[list[str], Query()],
        x_trace: Annotated[str, Header()],
        visit: Annotated[str, Cookie()],
    ):
        return [id, label, part.model_dump(exclude_defaults=True), tags, x_trace, visit]

    @app.post("/notes")
    def note(text: Annotated[str, Form()], sizes: Annotated[list[int], Form()]):
        return [text, sizes]

    @app.post("/files")
    async def upload(file: UploadFile, title: Annotated[str, Form()]):
        return [title, (await file.read()).decode()]

    @app.post("/totals")
    def total(numbers: list[float]):
        return sum(numbers)

    return app


def test_a_frameworks_own_document_calls_its_api(asgi):
    url = asgi(shop())
    read = document.read(httpx2.get(f"{url}/openapi.json").text, "", f"{url}/openapi.json")
    change, note, upload, total = OpenApi(
        name="", url=read.url, operations=read.operations
    ).actions()

    def answer(action, **values):
        assert not arguments.errors_in(values, action.parameters)
        return json.loads(
            event_loop.submit(action.call(values, Credential(), AllowedHosts(["127.0.0.1"])))
            .result()
            .text
        )

    inner = [{"id": 3, "name": "灯", "parts": [{"id": 4}]}]
    more = {"tags": ["a,b", "c&d"], "x-trace": "t 1", "visit": "v1"}
    assert answer(change, id=1, label="a?b#灯", body_id=2, parts=inner, **more) == [
        *(1, "a?b#灯", {"id": 2, "parts": inner}),
        *(["a,b", "c&d"], "t 1", "v1"),
    ]
    assert answer(note, text="a+b &灯", sizes=[1, 2]) == ["a+b &灯", [1, 2]]
    assert answer(upload, title="T", file="灯\n") == ["T", "灯\n"]
    assert answer(total, body=[1, 2.5]) == 3.5


COLOURS, RGB = ["blue", "b/k"], {"R": 100, "G": 200}


@pytest.mark.parametrize(
    ("where", "style", "explode", "as_list", "as_object"),
    [
        ("path", "simple", False, "/blue,b%2Fk", "/R,100,G,200"),
        ("path", "simple", True, "/blue,b%2Fk", "/R=100,G=200"),
        ("path", "label", False, "/.blue,b%2Fk", "/.R,100,G,200"),
        ("path", "label", True, "/.blue.b%2Fk", "/.R=100.G=200"),
        ("path", "matrix", False, "/;c=blue,b%2Fk", "/;c=R,100,G,200"),
        ("path", "matrix", True, "/;c=blue;c=b%2Fk", "/;R=100;G=200"),
        ("query", "form", False, "/?c=blue,b%2Fk", "/?c=R,100,G,200"),
        ("query", "form", True, "/?c=blue&c=b%2Fk", "/?R=100&G=200"),
        ("query", "spaceDelimited", False, "/?c=blue%20b%2Fk", "/?c=R%20100%20G%20200"),
        ("query", "pipeDelimited", False, "/?c=blue%7Cb%2Fk", "/?c=R%7C100%7CG%7C200"),
        (
            "query",
            "deepObject",
            True,
            "/?c%5B0%5D=blue&c%5B1%5D=b%2Fk",
            "/?c%5BR%5D=100&c%5BG%5D=200",
        ),
    ],
)
def test_styles_are_written_as_the_specification_says(where, style, explode, as_list, as_object):
    parameter = {"name": "c", "in": where, "style": style, "explode": explode, "schema": {}}
    operation = one({"parameters": [parameter]}, "/{c}" if where == "path" else "/")
    urls = [requests.request_for(operation, {"c": value}).url for value in (COLOURS, RGB)]
    assert [url.removeprefix(SERVER[0]["url"]) for url in urls] == [as_list, as_object]


def test_arguments_cannot_leave_their_place():
    header = {"name": "X-A", "in": "header"}
    operation = one({"parameters": [header, {"name": "Host", "in": "header"}]}, "/a/{id}/b")
    assert list(operation.places) == ["id", "X-A"]
    assert requests.request_for(operation, {"id": "../?x"}).url.endswith("/a/..%2F%3Fx/b")
    for values in ({"id": ".."}, {"id": "1", "X-A": "a\r\nB: c"}):
        with pytest.raises(Exception, match=r"cannot be|one line"):
            requests.request_for(operation, values)


def test_references_are_resolved_merged_and_cut():
    def ref(name):
        return {"$ref": f"#/components/{name}"}

    named = {"properties": {"id": {"readOnly": True}, "boss": ref("Person")}, "required": ["id"]}
    aged = {
        "properties": {
            "age": {"type": "integer", "nullable": True, "minimum": 0, "exclusiveMinimum": True}
        }
    }
    components = {
        "Person": {"allOf": [named, aged | {"required": ["age"]}]},
        "Page": {"name": "page[n]", "in": "query", "schema": {"$ref": "other.yaml#/N"}},
        "Item": {"parameters": [ref("Page")], "post": body(ref("Person"))},
    }
    found = read({"/people": ref("Item")}, components=components)
    [operation] = found.operations
    assert operation.name == "post_people"
    assert "other.yaml" in found.warnings[0]
    assert operation.parameters == {
        "type": "object",
        "properties": {
            "page_n": {},
            "boss": {},
            "age": {"type": ["integer", "null"], "exclusiveMinimum": 0},
        },
        "required": ["age"],
    }


def test_a_schema_that_fans_out_is_capped():
    levels = {
        f"L{n}": {"properties": {f"p{k}": {"$ref": f"#/components/L{n + 1}"} for k in range(9)}}
        for n in range(30)
    }
    operation = one(body({"$ref": "#/components/L0"}), components=levels | {"L30": {}})
    assert 500 < len(json.dumps(operation.parameters)) < 30_000


def test_swagger_is_converted_and_yaml_stays_json():
    found = document.read("""
swagger: 2.0
host: shop.example
basePath: /api/
securityDefinitions: {key: {type: apiKey, in: query, name: key}}
paths:
  /orders:
    post:
      operationId: 下单
      parameters:
        - {name: key, in: query, type: string, required: true}
        - {name: ids, in: query, type: array, items: {type: integer}}
        - {name: on, in: formData, type: string, default: 2026-01-31, enum: [no, 1, 2026-01-31]}
    put: {operationId: 下单, parameters: [{name: b, in: body, schema: {properties: {n: {}}}}]}
""")
    post, put = found.operations
    assert post.name == "function"
    assert put.name == "function_2"
    assert found.auth == Auth(kind="query", name="key")
    assert post.parameters["properties"]["on"]["enum"] == ["no", "1", "2026-01-31"]
    request = requests.request_for(post, {"ids": [1, 2], "on": "no"})
    assert request.url == "https://shop.example/api/orders?ids=1,2"
    assert request.content == b"on=no"
    assert requests.request_for(put, {"n": 1}).content == b'{"n": 1}'
    [action] = OpenApi(name="", url=found.url, operations=[post], auth=found.auth).actions()
    assert list(action.parameters["properties"]) == ["ids", "on"]
    assert not action.parameters["required"]


@pytest.mark.parametrize(
    ("servers", "base_url", "expected"),
    [
        (
            [{"url": "https://{n}.example/", "variables": {"n": {"default": "eu"}}}],
            "",
            "https://eu.example/a",
        ),
        ([{"url": "/v3"}], "https://mine.example", "https://mine.example/v3/a"),
        ([{"url": "/v3"}], "https://mine.example/v4", "https://mine.example/v4/a"),
        (SERVER, "https://mine.example/", "https://mine.example/a"),
    ],
)
def test_the_address_joins_the_documents_server_and_the_base_url(servers, base_url, expected):
    assert one({}, servers=servers, base_url=base_url).url == expected


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("openapi: 3.0.0\npaths: {/a: {get: {}}}", "Give a base URL"),
        ("openapi: 3.0.0\npaths:\n  a: [}", "Line 3"),
        ("name: Shop", "openapi: 3.x"),
        (
            "{'swagger': '2.0', host: a, paths: {/a: {get: {parameters: [{}, {name: x}]}}}}",
            "paths./a.get.parameters[1]: a parameter",
        ),
        (
            "{swagger: '2.0', host: a, paths: {/a: {get: {parameters: [$ref: '#/no']}}}}",
            "parameters[0]: there is nothing at its $ref, #/no",
        ),
        ("{swagger: '2.0', paths: {/a: {$ref: '#/paths/~1a'}}}", "back to itself"),
        ("a: &a [*a]", "aliases"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "aliases",
        ),
        ("a: " + "[" * 200_000, "nest"),
        ('{"a":' * 200_000, "nest"),
    ],
    ids=range(10),
)
def test_a_fault_is_pointed_at(text, complaint):
    with pytest.raises(ValueError, match=re.escape(complaint)):
        document.read(text)


@pytest.mark.parametrize("seed", range(150))
def test_any_document_gives_valid_schemas_or_an_error(seed):
    chance = random.Random(seed)
    keys = (
        "type properties items required enum const allOf oneOf anyOf nullable default minimum "
        "pattern maxLength additionalProperties $ref name in schema content style format url"
    )
    values = [
        "string",
        "object",
        "array",
        "query",
        "path",
        "#/components",
        "/{a}",
        1,
        -1.5,
        True,
        None,
    ]

    def anything(depth=0):
        if depth > 3 or (kind := chance.random()) < 0.35:
            return chance.choice(values)
        if kind < 0.5:
            return [anything(depth + 1) for _ in range(2)]
        return {key: anything(depth + 1) for key in chance.sample(keys.split(), 5)}

    parameter = {
        "name": "a",
        "in": chance.choice(["query", "body", "formData"]),
        "schema": anything(),
    }
    operation = {
        "parameters": [parameter, anything()][: chance.randint(1, 2)],
        "servers": anything(),
    }
    try:
        found = one(operation | body(anything(), encoding=anything()), components=anything())
    except ValueError:
        return
    Draft202012Validator.check_schema(found.parameters)
    assert set(found.places) == set(found.parameters["properties"])


def test_consequential_decides_who_asks(client, owner, model, api):
    flag = "x-openai-isConsequential"
    item = {"get": {flag: True}, "post": {flag: False}, "put": {}}
    found = read({"/a": item, "/b": {"get": {}}}, api.url)
    model.will(calls(*((operation.name, {}) for operation in found.operations)))
    entry = OpenApi(name="Shop", url=found.url, operations=found.operations)
    chat = Chat.own(client, publish(owner, functions=[entry]))
    assert statuses(chat.ask()) == ["waiting", "done", "waiting", "done"]
    assert chat.page.count("Always allow") == 1


def test_the_dialog_keeps_what_is_ticked_and_the_key_stays_on_its_host(
    client, owner, model, api, model_server, settings
):
    gpt, elsewhere = publish(owner), {"servers": [{"url": model_server.url}]}
    paths = {"/a": {"get": {}, "put": {}}, "/b": {"get": elsewhere}}
    text = json.dumps({"openapi": "3.0.0", "servers": [{"url": api.url}], "paths": paths})
    form = {"function-text": text, "auth-kind": "bearer", "auth-secret": "s3cret"}
    url = f"/gpts/{gpt.pk}/functions/new?kind=openapi"
    assert "3 operations" in client.post(url, {"function-text": text, "action": "list"}).text
    client.post(
        url, form | {"function-known": "get_a\nput_a\nget_b\n", "ticked": ["get_a", "get_b"]}
    )
    GPT.objects.get().publish()
    model.will(calls(("get_a", {}), ("get_b", {})))
    Chat.own(client, gpt).ask()
    assert offered_tools(model) == ["get_a", "get_b"]
    assert api.requests[0].headers["authorization"] == "Bearer s3cret"
    assert "s3cret" not in str(model.requests)
    page = client.get(f"/gpts/{gpt.pk}/functions/{GPT.objects.get().spec.functions[0].id}").text
    assert re.findall(r'value="(\w+)" checked', one_line(page)) == ["get_a", "get_b"]
    assert "put_a" in page
    client.post(f"/gpts/{gpt.pk}/delete")
    assert not list(settings.MEDIA_ROOT.glob("*/*"))


@pytest.mark.parametrize("key", ["allOf", "oneOf"])
def test_a_read_only_property_is_not_required_by_another_part(key):
    own = {"properties": {"id": {"readOnly": True}, "name": {"type": "string"}}}
    pet = {"allOf": [own, {key: [{"required": ["id", "name"]}]}]}
    parameters = one(body({"properties": {"pet": pet}})).parameters
    assert not arguments.errors_in({"pet": {"name": "a"}}, parameters)
    assert arguments.errors_in({"pet": {}}, parameters)
    assert '"id"' not in json.dumps(parameters)


@pytest.mark.parametrize(
    ("kind", "written", "meant"),
    [("integer", "1", 1), ("boolean", "true", True), (["string", "null"], 1, "1")],
)
def test_choices_take_the_type_that_is_declared(kind, written, meant):
    parameters = one(body({"properties": {"n": {"type": kind, "enum": [written]}}})).parameters
    assert not arguments.errors_in({"n": meant}, parameters)
