"""An OAuth 2 server from oauthlib, and an API that it guards. Everyone agrees at once."""

import base64
import html
import re
from types import SimpleNamespace

import httpx2
from oauthlib.oauth2 import RequestValidator, WebApplicationServer

from tests.support.servers import Api, Reply

CLIENT_SECRET = "client-secret-42"


def way_out(browser, address):
    """The provider's address, to which one of ours sends a browser: at once, or by its button."""
    response = browser.get(address)
    assert response.status_code < 400, response.text
    if response.status_code == 302:
        return response.url
    return html.unescape(re.search(r'class="button primary" href="([^"]+)"', response.text)[1])


def way_back(browser, address):
    """Our address, to which the provider sends the browser back."""
    agreed = httpx2.get(way_out(browser, address))
    assert agreed.is_redirect, agreed.text
    return agreed.headers["location"].removeprefix("http://testserver")


class Validator(RequestValidator):
    """The codes and tokens that are valid. Clear `access` or `refresh` to make those expire."""

    def __init__(self):
        self.codes = {}
        self.access = set()
        self.refresh = set()
        self.wants_basic = False

    def authenticate_client(self, request):
        request.client = SimpleNamespace(client_id="shop")
        if self.wants_basic:
            pair = base64.b64encode(f"shop:{CLIENT_SECRET}".encode()).decode()
            return request.headers.get("authorization") == f"Basic {pair}"
        return (request.client_id, request.client_secret) == ("shop", CLIENT_SECRET)

    def save_authorization_code(self, client_id, code, request):
        self.codes[code["code"]] = request

    def validate_code(self, client_id, code, client, request):
        request.scopes = ["orders"]
        return code in self.codes

    def invalidate_authorization_code(self, client_id, code, request):
        del self.codes[code]

    def confirm_redirect_uri(self, client_id, code, redirect_uri, *args):
        return self.codes[code].redirect_uri == redirect_uri

    def get_code_challenge(self, code, request):
        return self.codes[code].code_challenge

    def get_code_challenge_method(self, code, request):
        return self.codes[code].code_challenge_method

    def save_bearer_token(self, token, request):
        self.access.add(token["access_token"])
        self.refresh = self.refresh - {request.refresh_token} | {token["refresh_token"]}

    def validate_refresh_token(self, refresh_token, client, request):
        return refresh_token in self.refresh

    def get_original_scopes(self, *args):
        return ["orders"]

    def agree(self, *args, **kwargs):
        return True

    is_pkce_required = validate_client_id = validate_redirect_uri = agree
    validate_response_type = validate_scopes = validate_grant_type = agree


class OAuthServer(Api):
    """Gives tokens, and answers /me for a valid one. `auth` is for a function's spec."""

    def __init__(self):
        super().__init__()
        self.validator = Validator()
        self.oauth = WebApplicationServer(self.validator)
        self.routes |= {"/authorize": self.authorize, "/token": self.token, "/me": self.me}
        self.auth = {
            "kind": "oauth",
            "client_id": "shop",
            "authorization_url": f"{self.url}/authorize?prompt=consent",
            "token_url": f"{self.url}/token",
            "scope": "orders",
        }

    def authorize(self, request):
        headers, _, status = self.oauth.create_authorization_response(
            self.url + request.path, scopes=["orders"]
        )
        return Reply(b"", status, headers)

    def token(self, request):
        headers, body, status = self.oauth.create_token_response(
            self.url + request.path, "POST", request.body.decode(), request.headers
        )
        return Reply(body.encode(), status, headers)

    def me(self, request):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if token not in self.validator.access:
            return Reply(b"", 401)
        return Reply({"you": token})
