import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from builder.accounts.models import Secret
from builder.functions import credentials
from builder.functions.registry import KINDS
from builder.gpts.models import GPT
from tests.support.factories import publish
from tests.support.function_form import FunctionDialog, form
from tests.support.servers import Reply
from tests.support.whitespace import one_line


@pytest.fixture
def gpt(owner):
    return publish(owner)


def add(client, gpt, data):
    return client.post(f"/gpts/{gpt.pk}/functions/new", data).text


def opened(client, gpt):
    """The first function's form: a function that submits it."""
    url = f"/gpts/{gpt.pk}/functions/{saved().id}"
    fingerprint = re.search(r'name="fingerprint" value="(\w+)"', client.get(url).text)[1]
    return lambda data: client.post(url, data | {"fingerprint": fingerprint}).text


def saved():
    return GPT.objects.get().spec.functions[0]


def test_rows_become_a_schema(client, gpt):
    size = {"name": "size", "type": "integer", "choices": "1，2, 3", "required": "on"}
    add(client, gpt, form(size, {}, {"name": "tags", "type": "array", "description": "Labels"}))
    assert saved().parameters == {
        "type": "object",
        "properties": {
            "size": {"type": "integer", "enum": [1, 2, 3]},
            "tags": {"type": "array", "description": "Labels", "items": {"type": "string"}},
            "id": {"type": "string"},
        },
        "required": ["size", "id"],
    }


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (form(name=""), "Name: This field is required"),
        (form(url="shop.example"), "starts with http"),
        (form(url="https://{host}/a"), "not in the host"),
        (form(url="https://shop.example/{id"), "no partner"),
        (form({"name": "a"}, {"name": "a"}), "same name"),
        (form({"description": "Nameless"}), "Name: This field is required"),
        (form({"name": "a", "type": "number", "choices": "1, two"}), "“two” does not fit"),
        (form(secret_header="", secret="abc"), "name: This field is required"),
        (form(secret_header="X-Key"), "Enter the secret"),
        (form(secret_header="X Key", secret="abc"), "only letters"),
        (form(secret_header="Host", secret="abc"), "set by GPTsmith"),
        (form() | {"action": "test"}, "value for Test to: id"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_saved(client, gpt, data, complaint):
    assert complaint in add(client, gpt, data)
    assert not GPT.objects.get().spec.functions


def test_a_secret_is_kept_when_left_blank_but_not_for_another_host(client, gpt, owner):
    add(client, gpt, form(secret_header="X-Key", secret="first-secret"))
    assert "first-secret" not in client.get(f"/gpts/{gpt.pk}/functions/{saved().id}").text
    opened(client, gpt)(form(secret_header="X-Key", url="https://shop.example/v2"))
    assert credentials.reveal(saved(), owner.pk) == "first-secret"
    gpt.publish()

    moved = form(secret_header="X-Key", url="https://other.example/")
    assert "enter the secret again" in opened(client, gpt)(moved | {"action": "test"})
    assert "enter the secret again" in opened(client, gpt)(moved)
    opened(client, gpt)(moved | {"auth-secret": "second-secret"})
    assert credentials.reveal(gpt.published.spec.functions[0], owner.pk) == "first-secret"
    client.post(f"/gpts/{gpt.pk}/functions/{saved().id}/remove")
    assert [secret.reveal() for secret in Secret.objects.all()] == ["first-secret"]


def test_a_stale_form_cannot_overwrite_a_newer_function(client, gpt):
    add(client, gpt, form())
    stale = opened(client, gpt)
    opened(client, gpt)(form(description="Newer"))
    assert "changed elsewhere" in stale(form(description="Older"))
    assert saved().description == "Newer"


def test_what_the_rows_cannot_show_survives_an_edit(client, owner):
    properties = {
        "to": {"type": "object", "properties": {"city": {"type": "string"}}},
        "name": {"type": "string", "maxLength": 9, "enum": ["Li, Wei"]},
    }
    imported = {"name": "f", "url": "https://a.example", "parameters": {"properties": properties}}
    rows = {"name": "to", "type": "other"}, {"name": "name", "choices": "Li, Wei"}
    opened(client, publish(owner, functions=[imported]))(form(*rows, url="https://b.example"))
    assert saved().url == "https://b.example"
    assert saved().parameters["properties"] == properties


@pytest.mark.parametrize(
    ("auth", "sent"),
    [
        ({"kind": "bearer", "secret": "Bearer s3cret"}, "Bearer s3cret"),
        ({"kind": "basic", "secret": "me:s3cret"}, "Basic bWU6czNjcmV0"),
        ({"kind": "header", "name": "Authorization", "secret": "Token s3cret"}, "Token s3cret"),
        ({"kind": "query", "name": "key", "secret": "s3cret&"}, "/?v=1&key=s3cret%26"),
    ],
)
def test_each_kind_of_key_is_sent_and_never_shown(client, gpt, api, auth, sent):
    api.routes["/"] = lambda r: Reply([r.path, r.headers.get("authorization")])
    data = form(url=f"{api.url}/?v=1") | {f"auth-{name}": value for name, value in auth.items()}
    page = add(client, gpt, data | {"action": "test"})
    assert sent in (api.requests[0].path, api.requests[0].headers.get("authorization"))
    assert "[redacted]" in page
    assert "s3cret" not in page
    assert "bWU6" not in page


def test_a_key_does_not_follow_a_redirect_that_repeats_it(client, gpt, api):
    api.routes["/"] = lambda r: Reply(status=302, headers={"Location": f"/next{r.path}"})
    auth = {"auth-kind": "query", "auth-name": "key", "auth-secret": "s3cret", "action": "test"}
    page = add(client, gpt, form(url=api.url) | auth)
    assert "no secret follows" in page
    assert "s3cret" not in page
    assert len(api.requests) == 1


def test_the_list_names_an_operation_that_gets_no_key(client, gpt):
    paths = {"/a": {"get": {}}, "/b": {"get": {"servers": [{"url": "https://files.example"}]}}}
    schema = {"openapi": "3.1.0", "servers": [{"url": "https://shop.example"}], "paths": paths}
    data = {"function-text": json.dumps(schema), "action": "list"}
    page = client.post(f"/gpts/{gpt.pk}/functions/new?kind=openapi", data).text
    keyless = re.findall(r"without the key or sign-in: ([^<]+?) ?<", one_line(page))
    assert keyless == ["https://files.example/b"]


def test_a_form_body_and_extra_headers_are_sent(client, gpt, api):
    row = {"name": "note", "sample": "a&b"}
    data = form(row, url=api.url, method="POST", body="form", headers="X-Version: 2\r\n")
    add(client, gpt, data | {"action": "test"})
    assert api.requests[0].body == b"note=a%26b"
    assert api.requests[0].headers["x-version"] == "2"


def test_the_chooser_has_every_kind_with_the_web_address_first(client, gpt):
    page = client.get(f"/gpts/{gpt.pk}/functions/new").text
    kinds = re.findall(r'hx-get="[^"]+/functions/new\?kind=(\w+)"', page)
    assert kinds == list(KINDS)
    assert kinds[0] == "http"


@pytest.mark.parametrize("name", ["", " \n"])
def test_an_assistant_with_no_name_can_be_asked(client, owner, gpt, name):
    assistant = GPT.objects.create(owner=owner, draft={"name": name})
    with assistant.editing() as spec:
        assistant.freeze(spec)
    assert "Untitled GPT" in FunctionDialog(client, gpt, "gpt").save()
    assert GPT.objects.get(pk=gpt.pk).spec.functions[0].called_gpt == assistant.pk


def titled(title):
    servers = [{"url": "https://shop.example"}]
    paths = {"/a": {"get": {}}}
    return json.dumps(
        {"openapi": "3.1.0", "info": {"title": title}, "servers": servers, "paths": paths}
    )


@pytest.mark.parametrize(
    ("pasted", "latest", "used"),
    [
        ("Pasted", "text", "Pasted"),
        ("Pasted", "", "Pasted"),
        ("Pasted", "file", "File"),
        ("Pasted", "address", "Address"),
        ("Saved", "", "File"),
        ("Saved", "text", "Saved"),
    ],
)
def test_the_document_that_was_given_last_is_used(client, gpt, api, pasted, latest, used):
    FunctionDialog(client, gpt, "openapi").save({"function-text": titled("Saved")})
    api.routes["/"] = Reply(titled("Address").encode())
    given = {
        "function-text": titled(pasted),
        "function-file": SimpleUploadedFile("a.json", titled("File").encode()),
        "function-address": api.url,
        "function-latest": latest,
    }
    FunctionDialog(client, gpt).save(given)
    assert saved().name == used
