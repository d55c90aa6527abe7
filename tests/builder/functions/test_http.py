import base64
import gzip
import html
import json
import random
import threading
from ipaddress import ip_address
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

import pytest

from builder.functions import arguments
from builder.functions.kinds.http.function import HttpFunction
from builder.lib import addresses, event_loop, outbound
from builder.lib.credential import Credential
from builder.lib.redaction import redact
from tests.support.servers import Api, Reply

KEY = "sk/live+Key=0123"


def call(url, values=None, allowed=("127.0.0.1",), secret_header="", **fields):
    [action] = HttpFunction(name="f", url=url, **fields).actions()
    credential = Credential({secret_header: f"Bearer {KEY}"} if secret_header else {})
    return event_loop.submit(
        action.call(values or {}, credential, addresses.AllowedHosts(allowed))
    ).result()


def test_a_get_puts_the_rest_in_the_query(api):
    values = {"id": "a/../b?c#d", "tags": ["x y", "灯"], "gift": True, "count": 2.0}
    optional = {"properties": {"lang": {"type": "string"}}}
    call(api.url + "/orders/{id}?v=1&lang={lang}", values, parameters=optional)
    expected = "/orders/a%2F..%2Fb%3Fc%23d?v=1&tags=x%20y&tags=%E7%81%AF&gift=true&count=2"
    assert api.requests[0].path == expected


def test_a_post_puts_the_rest_in_a_json_body(api):
    call(api.url + "/orders/{id}", {"id": 7, "note": "灯"}, method="post")
    assert api.requests[0].path == "/orders/7"
    assert api.requests[0].json == {"note": "灯"}


@pytest.mark.parametrize("value", ["", ".", ".."])
def test_an_argument_cannot_lead_to_another_path(api, value):
    assert call(api.url + "/orders/{id}/items", {"id": value}).failed
    assert not api.requests


@pytest.mark.parametrize("seed", range(40))
def test_any_text_reaches_its_own_place_unchanged(seed):
    chance = random.Random(seed)
    a, b, c = ("x" + "".join(chance.choices("/?&=#%{}b+ .\\\n灯", k=8)) for _ in range(3))
    function = HttpFunction(name="f", url="https://shop.example/{a}/end?b={b}")
    parts = urlsplit(function.request_for({"a": a, "b": b, "c": c}).url)
    assert [unquote(segment) for segment in parts.path.split("/")] == ["", a, "end"]
    assert parse_qsl(parts.query) == [("b", b), ("c", c)]


def test_a_null_for_an_optional_parameter_is_left_out():
    properties = {"a": {"type": "string"}, "b": {"type": "string"}, "c": {"type": "null"}}
    schema = {"properties": properties, "required": ["a"]}
    assert arguments.prune(dict.fromkeys("abc"), schema) == {"a": None, "c": None}


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.0.0.1", "172.16.0.1", "192.168.1.1", "169.254.0.1", "100.64.0.1"),
        *("0.0.0.0", "224.0.0.1", "::1", "::", "fe80::1", "fc00::1", "ff02::1"),
        *("::ffff:127.0.0.1", "::127.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::"),
    ],
)
def test_private_addresses_are_not_public(address):
    assert not addresses.is_public(ip_address(address))


def test_ordinary_addresses_are_public():
    public = ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]
    assert all(addresses.is_public(ip_address(address)) for address in public)


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("CRM.internal", True),
        ("crm.internal:80", True),
        ("10.1.2.3", True),
        ("10.1.0.0/16", True),
        ("crm.internal:81", False),
        ("internal", False),
        ("10.2.0.0/16", False),
        ("::1", False),
    ],
)
def test_an_admins_entry_covers_only_its_host_port_or_network(entry, expected):
    assert (
        addresses.AllowedHosts([entry]).permits("crm.internal", 80, ip_address("10.1.2.3"))
        is expected
    )


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"])
def test_a_private_host_is_refused_however_it_is_written(api, host):
    outcome = call(f"http://{host}:{api.server_port}/", allowed=[])
    assert "GPTSMITH_PRIVATE_HOSTS" in outcome.text
    assert not outcome.unknown
    assert not api.requests


def test_a_named_host_is_reached_under_its_name(api):
    call(f"http://localhost:{api.server_port}/", allowed=["localhost"])
    assert api.requests[0].headers["host"] == f"localhost:{api.server_port}"


def test_a_redirect_is_checked_too_and_takes_no_secret_along(api):
    with Api() as other:
        api.routes["/"] = Reply(b"", 302, {"Location": "/next"})
        api.routes["/next"] = Reply(b"", 307, {"Location": other.url})
        assert "private address" in call(api.url, allowed=[api.url]).text
        assert not other.requests
        assert not call(api.url, secret_header="X-Key").failed
        sent = [*api.requests[-2:], *other.requests]
        assert ["x-key" in request.headers for request in sent] == [True, False, False]


def test_endless_redirects_replies_and_silence_are_cut_off(api, monkeypatch):
    never = threading.Event()
    api.routes["/loop"] = Reply(b"", 302, {"Location": "/loop"})
    api.routes["/big"] = Reply(gzip.compress(b"x" * 20_000_000), 200, {"Content-Encoding": "gzip"})
    api.routes["/slow"] = Reply((b"start", never))
    assert "redirected more than" in call(api.url + "/loop").text
    big = call(api.url + "/big").text
    assert len(big) < 2**20 + 100
    assert "cut at 1 MB" in big
    monkeypatch.setattr(outbound, "TIMEOUT_SECONDS", 0.5)
    assert call(api.url + "/slow", method="POST").unknown
    never.set()


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply({"a": "灯😀", "b": "\\u706f\n"}), r'{"a": "灯😀", "b": "\\u706f\n"}'),
        (Reply("灯".encode("gbk"), 200, {"Content-Type": "text/plain; charset=GBK"}), "灯"),
        (Reply(b"", 204), "HTTP 204"),
        (Reply(b"No such order", 404), "HTTP 404\nNo such order"),
        (
            Reply(b"\0\1", 200, {"Content-Type": "image/png"}),
            "[2 bytes of image/png, which is not text]",
        ),
    ],
)
def test_a_reply_reaches_the_model_as_text(api, reply, expected):
    api.routes["/"] = reply
    assert call(api.url).text == expected


def test_an_echoed_secret_is_redacted(api):
    api.routes["/"] = lambda request: Reply({"got": request.headers["authorization"]}, 401)
    assert call(api.url, secret_header="Authorization").text == 'HTTP 401\n{"got": "[redacted]"}'


@pytest.mark.parametrize(
    "spell",
    [
        str,
        quote_plus,
        html.escape,
        lambda s: quote(quote(s, ""), ""),
        lambda s: s.split()[-1],
        lambda s: json.dumps(s)[1:-1].replace("/", "\\/").replace("+", "\\u002B"),
    ],
)
def test_redaction_sees_through_escapes(spell):
    secret = f'Bearer {KEY}&"'
    assert redact(f"<{spell(secret)}>", secret) == "<[redacted]>"


def test_redaction_knows_the_password_inside_basic_credentials():
    secret = "Basic " + base64.b64encode(b"shop:hunter22").decode()
    assert redact("shop: bad password hunter22", secret) == "shop: bad password [redacted]"


@pytest.mark.parametrize("password", ["", "X", "x-oauth-basic"])
def test_redaction_knows_a_key_that_is_given_as_the_name(password):
    secret = "Basic " + base64.b64encode(f"sk_live_ABCDEF123:{password}".encode()).decode()
    assert redact("bad key sk_live_ABCDEF123", secret) == "bad key [redacted]"


@pytest.mark.parametrize(
    ("start", "encoding"),
    [
        ('<?xml version="1.0" encoding="GBK"?>', "gbk"),
        ("<html><meta charset=gb2312>", "gbk"),
        ('<?xml version="1.0" encoding="utf-16"?>', "utf-8"),
        ('<?xml version="1.0" encoding="utf-16"?>', "utf-16"),
        ('<?xml version="1.0" encoding="unheard-of"?>', "utf-8"),
        ('{"html": "<meta charset=gbk>"}', "utf-8"),
    ],
)
def test_a_reply_may_name_its_own_encoding(api, start, encoding):
    api.routes["/"] = Reply(f"{start}北京".encode(encoding), headers={"Content-Type": "text/xml"})
    assert call(api.url).text == f"{start}北京"


@pytest.mark.processes
def test_a_pattern_is_checked_unless_it_would_take_for_ever():
    def mistakes(pattern, value):
        return arguments.errors_in({"a": value}, {"properties": {"a": {"pattern": pattern}}})

    assert mistakes(r"^\p{L}+$", "灯1")
    assert not mistakes(r"^\p{L}+$", "灯")
    assert not mistakes("^(a|aa)+$", "a" * 200 + "b")
    assert not mistakes("(", "a")
