import json
import random
import shlex

import pytest

from builder.functions.kinds.http import curl
from tests.support.factories import Chat, publish
from tests.support.function_form import FunctionDialog
from tests.support.servers import call, say


def rows(command):
    return {row["name"]: (row["type"], row.get("sample")) for row in command.rows}


def test_a_command_from_documentation_becomes_a_function():
    command = curl.read("""$ curl -sSX PUT 'https://shop.example/orders/:id?dry=1' \\
        -H "Authorization: Bearer $KEY" -H 'X-Version: 2' -H 'Content-Type: application/json' \\
        -H 'X-Api-Key: other' -o out.json -d '{"n": 2, "to": {"city": "北京"}}' | jq .""")
    assert command.function == {
        "name": "put_orders",
        "method": "PUT",
        "url": "https://shop.example/orders/{id}?dry={dry}",
        "body": "json",
        "headers": "X-Version: 2",
    }
    assert rows(command) == {
        "id": ("string", None),
        "dry": ("string", "1"),
        "n": ("integer", "2"),
        "to": ("other", '{"city": "北京"}'),
    }
    assert command.auth["kind"] == "bearer"
    assert command.auth["secret"] == ""
    assert command.left_out == ["X-Api-Key"]


@pytest.mark.parametrize(
    ("text", "method", "auth", "sample"),
    [
        ("curl -u sk_1: https://a.example -d note=a+b", "POST", "basic sk_1:", "a b"),
        ("curl -G a.example?appid=k1 --data-urlencode 'note=a&b'", "GET", "query k1", "a&b"),
        (
            "curl --url=https://a.example -b 's=1' --data-raw $'{\"note\": \"灯\\'s\"}'",
            "POST",
            "header s=1",
            "灯's",
        ),
        (
            'curl ^"https://me:pw@a.example^" ^\r\n --json ^"^{^\\^"note^\\^":^\\^"x^\\^"^}^"',
            "POST",
            "basic me:pw",
            "x",
        ),
    ],
)
def test_a_command_reads_the_same_however_it_is_written(text, method, auth, sample):
    command = curl.read(text)
    assert command.function["method"] == method
    assert rows(command) == {"note": ("string", sample)}
    assert "{kind} {secret}".format(**command.auth) == auth
    assert command.function["url"].endswith("/a.example")


def test_a_name_that_only_looks_like_a_secrets_is_a_parameter():
    command = curl.read("curl 'a.example?author=a&max_tokens=5&pageToken=b&authToken=k1'")
    assert list(rows(command)) == ["author", "max_tokens", "pageToken"]
    assert command.auth["secret"] == "k1"
    assert command.left_out == []


@pytest.mark.parametrize(
    "data", ['{"api_key": "sk-1", "q": "x"}', "api_key=sk-1&q=x", '{"q": [{"api_key": "sk-1"}]}']
)
def test_a_secret_in_the_body_is_left_out_and_named(data):
    command = curl.read(f"curl a.example -d '{data}'")
    assert list(rows(command)) == ["q"]
    assert command.left_out == ["api_key"]
    assert "sk-1" not in str(command)


def test_an_unusual_content_type_is_kept():
    command = curl.read("curl a.example -H 'content-type: application/vnd.api+json' -d {}")
    assert command.function["headers"] == "Content-Type: application/vnd.api+json"


@pytest.mark.parametrize("seed", range(30))
def test_any_quoted_body_comes_back(seed):
    value = "".join(random.Random(seed).choices("a '\"\\$-|&=灯{", k=12))
    assert rows(curl.read(shlex.join(["curl", "a.example", "-d", json.dumps({"v": value})]))) == {
        "v": ("string", value)
    }


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("wget a.example", "start with curl"),
        ("curl 'a", "no partner"),
        ("curl a.example -d @secrets.txt", "cannot send a file"),
        ("curl a.example -d [1]", "JSON object or a form"),
        ("curl -s", "no address"),
        ("curl https://a.example/b?q=1", 'value="https://a.example/b"'),
    ],
)
def test_the_form_is_filled_or_says_why_not(client, owner, text, complaint):
    url = f"/gpts/{publish(owner).pk}/functions/new"
    assert complaint in client.post(url, {"action": "curl", "curl": text}).text


@pytest.mark.parametrize(
    ("rest", "arguments", "path", "body"),
    [
        ("/w?units=metric&q=Oslo&t=a&t=b", {"q": "Rome"}, "/w?q=Rome&units=metric&t=a&t=b", b""),
        ("/w --url-query 'lang=a b'", {}, "/w?lang=a%20b", b""),
        ("/w?v=1&v=2&mode=q -d mode=b", {}, "/w?v=1&v=2&mode=q", b"mode=b"),
        (
            "/w -d 'list=a&list=b&blank=&text=Hi'",
            {"text": "Yo"},
            "/w",
            b"text=Yo&list=a&list=b&blank=",
        ),
        ("/w/:mode -d mode=b", {"mode_2": "p"}, "/w/p", b"mode=b"),
        ("/w/<shop>/{{id}}?day=$DAY", {"shop": "a", "id": "b", "day": "c"}, "/w/a/b?day=c", b""),
        (
            """/w -d '{"n": 1.5, "on": true, "no": null, "to": {"a": [1]}, "sep": "a\\nb"}'""",
            {},
            "/w",
            {"n": 1.5, "on": True, "no": None, "to": {"a": [1]}, "sep": "a\nb"},
        ),
    ],
)
def test_a_pasted_command_loses_no_value(client, owner, model, api, rest, arguments, path, body):
    gpt = publish(owner)
    dialog = FunctionDialog(client, gpt, "http")
    dialog.press("curl", {"curl": f"curl {api.url}{rest}", "function-name": "f"})
    dialog.save({"function-asks": "false"})
    gpt.publish()
    model.will(call("f", **arguments), say("Done"))
    Chat.own(client, gpt).ask()
    [request] = api.requests
    assert request.path == path
    assert (request.json if isinstance(body, dict) else request.body) == body
    offered = model.asked[0]["tools"][0]["function"]["parameters"]
    assert set(offered["properties"]) == set(offered["required"]) == set(arguments)


def test_a_key_under_a_harmless_name_does_not_become_a_fixed_value():
    command = curl.read("curl a.example -d 'x=sk-abcd1234efgh5678ijkl&mode=a'")
    assert list(rows(command)) == ["mode"]
    assert command.left_out == ["x"]


@pytest.mark.parametrize(("options", "asks"), [("", ["false"]), ("-d a=1", ["false", "true"])])
def test_a_pasted_command_that_changes_something_starts_asking(client, owner, options, asks):
    dialog = FunctionDialog(client, publish(owner), "http")
    dialog.press("curl", {"curl": f"curl a.example {options}"})
    assert dialog.values["function-asks"] == asks
