"""A client may know the server by any name, and may be a page of any site."""

import http.client
import json

import httpx2
import pytest

from tests.support.api_client import HELLO
from tests.support.servers import say

OTHER_NAMES = ["host.docker.internal:8000", "web", "gptsmith_web_1:8000", "[fd00::5]:8000"]
ORIGIN = {"Origin": "https://shop.example"}
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


@pytest.fixture
def keyed(site, ai):
    """Plain HTTP with a key."""
    headers = {"Authorization": f"Bearer {ai.api_key}"}
    with httpx2.Client(base_url=site.url, headers=headers, timeout=40) as client:
        yield client


def preflight(url, method, headers):
    asking = {"Access-Control-Request-Method": method, "Access-Control-Request-Headers": headers}
    return httpx2.options(url, headers=ORIGIN | asking)


def assert_readable_without_credentials(reply):
    assert reply.headers["Access-Control-Allow-Origin"] == "*"
    assert "Access-Control-Allow-Credentials" not in reply.headers
    assert "Set-Cookie" not in reply.headers


@pytest.mark.parametrize("host", OTHER_NAMES)
def test_the_api_answers_by_any_name(ai, gpt, model, host):
    model.will(say("Hi"))
    reply = ai.chat.completions.create(model=gpt, **HELLO, extra_headers={"Host": host})
    assert reply.choices[0].message.content == "Hi"


@pytest.mark.parametrize("host", OTHER_NAMES)
def test_a_probe_may_use_any_name(site, host):
    assert httpx2.get(f"{site.url}/healthz", headers={"Host": host}).json()["ok"]


@pytest.mark.parametrize("path", ["/", "/sign-in", "/settings/keys", "/v1x", "/healthz/x"])
def test_a_page_still_refuses_an_unknown_name(keyed, path):
    reply = keyed.get(path, headers={"Host": "web"})
    assert reply.status_code == 400
    assert "GPTSMITH_URL" in reply.text


def test_the_apis_description_does_not_repeat_the_name(keyed):
    reply = keyed.get("/v1/openapi.json", headers={"Host": "elsewhere.example"})
    assert "/v1/models" in reply.json()["paths"]
    assert "elsewhere.example" not in reply.text


@pytest.mark.parametrize("method", ["GET", "POST", "DELETE"])
def test_a_preflight_needs_no_key(site, method):
    headers = "authorization,content-type,openai-beta,x-stainless-os"
    reply = preflight(f"{site.url}/v1/assistants/x", method, headers)
    assert reply.status_code == 200
    assert method in reply.headers["Access-Control-Allow-Methods"]
    # The Fetch standard's "*" would not cover Authorization.
    assert reply.headers["Access-Control-Allow-Headers"] == headers
    assert_readable_without_credentials(reply)


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/v1/models", {}, 200),
        ("POST", "/v1/responses", {}, 400),
        ("GET", "/v1/models", {"Authorization": "Bearer wrong"}, 401),
        ("GET", "/v1/nothing", {}, 404),
        ("GET", "/v1", {}, 404),
        ("PUT", "/v1/models", {}, 405),
    ],
)
def test_another_site_can_read_replies_and_refusals(keyed, method, path, headers, status):
    reply = keyed.request(method, path, headers=ORIGIN | {"Host": "web"} | headers)
    assert reply.status_code == status
    assert_readable_without_credentials(reply)


def test_another_site_can_read_that_a_body_is_too_large(site):
    connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=40)
    connection.request("POST", "/v1/files", headers=ORIGIN | {"Content-Length": "9000000000"})
    with connection.getresponse() as reply:
        assert reply.status == 413
        assert "200 MB" in json.load(reply)["error"]["message"]
        assert_readable_without_credentials(reply)


@pytest.mark.parametrize("path", ["/sign-in", "/settings/keys", "/healthz", "/v1x"])
def test_another_site_can_read_nothing_else(site, path):
    for reply in (
        httpx2.get(site.url + path, headers=ORIGIN),
        preflight(site.url + path, "POST", "authorization"),
    ):
        assert "Access-Control-Allow-Origin" not in reply.headers


@pytest.mark.parametrize(
    "origin",
    ["http://localhost:6274", "http://[::1]", "http://app.localhost", "vscode-file://vscode-app"],
)
def test_mcp_takes_a_local_page_or_a_desktop_program(keyed, gpt, origin):
    reply = keyed.post(f"/v1/mcp/{gpt}", json=PING, headers={"Origin": origin, "Host": "web"})
    assert reply.json()["result"] == {}


@pytest.mark.parametrize(
    "origin", ["http://shop.example", "HTTPS://localhost.shop.example", "http://[", "null", ""]
)
def test_mcp_refuses_another_site_even_if_the_host_agrees(site, keyed, gpt, origin):
    headers = {"Origin": origin, "Host": "shop.example"}
    for client in (keyed, httpx2):
        reply = client.post(f"{site.url}/v1/mcp/{gpt}", json=PING, headers=headers)
        assert reply.status_code == 403
        assert "GPTSMITH_URL" in reply.json()["error"]["message"]
