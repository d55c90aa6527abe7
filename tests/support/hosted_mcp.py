"""MCP servers that people sign in to: a strict stand-in, and one made with the official SDK."""

import base64
import hashlib
import html
import secrets
import socket
import threading
import time
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from mcp_types import ToolAnnotations
from starlette.responses import HTMLResponse, RedirectResponse

from tests.support.mcp_server import McpStandIn, Site
from tests.support.servers import Reply

RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
ISSUER_METADATA = "/.well-known/oauth-authorization-server"


def refusal(error, status=400):
    return Reply({"error": error}, status)


class Issuer(Site):
    """An authorization server that holds a client to every rule. Everyone agrees at once.

    Each sign-in is a new person. A refresh token that is used twice revokes every token.
    """

    def __init__(self):
        super().__init__()
        self.name = self.url
        self.metadata = {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "registration_endpoint": f"{self.url}/register",
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": ["client_secret_post"],
            "scopes_supported": ["orders", "refunds"],
        }
        self.routes = {
            ISSUER_METADATA: lambda request: Reply(self.metadata),
            "/register": self.register,
            "/authorize": self.authorize,
            "/token": self.token,
        }
        # The one value of `resource` that it takes. None refuses the parameter, as Entra may.
        self.resource = None
        # What it says of a new client, whatever was asked for.
        self.imposed = {}
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.used = set()
        self.people = 0
        self.lock = threading.Lock()

    def sent_to(self, path):
        return [request for request in self.requests if request.path.partition("?")[0] == path]

    def add_client(self, client_id, secret, method="client_secret_post"):
        """Registers a client by hand, and closes registration."""
        self.metadata.pop("registration_endpoint", None)
        self.clients[client_id] = {
            "client_secret": secret,
            "token_endpoint_auth_method": method,
            "redirect_uris": ["http://testserver/oauth/callback"],
        }

    def register(self, request):
        client = request.json
        methods = self.metadata.get("token_endpoint_auth_methods_supported")
        if client["token_endpoint_auth_method"] not in (methods or ["client_secret_basic"]):
            return refusal("invalid_client_metadata")
        is_local = urlsplit(client["redirect_uris"][0]).hostname in ("127.0.0.1", "localhost")
        if is_local and client.get("application_type") != "native":
            return refusal("invalid_redirect_uri")
        client |= {"client_id": secrets.token_hex(8)} | self.imposed
        if client["token_endpoint_auth_method"] != "none":
            client["client_secret"] = secrets.token_hex(8) + "+/:"
        self.clients[client["client_id"]] = client
        return Reply(client, 201)

    def authorize(self, request):
        asked = dict(parse_qsl(urlsplit(request.path).query, keep_blank_values=True))
        client = self.clients.get(asked["client_id"])
        # Neither can be told to the client, as the way back is not to be trusted.
        if not client or asked["redirect_uri"] not in client["redirect_uris"]:
            return refusal("invalid_client")
        scopes = set(asked["scope"].split(" ")) if "scope" in asked else set()
        known = set(self.metadata["scopes_supported"])
        if "scope" in client:
            known &= set(client["scope"].split())
        answer = {"state": asked["state"]}
        if not scopes <= known:
            answer["error"] = "invalid_scope"
        elif asked.get("resource") != self.resource:
            answer["error"] = "invalid_target"
        else:
            self.people += 1
            answer["code"] = secrets.token_hex(8)
            self.codes[answer["code"]] = asked | {"person": self.people, "scopes": scopes}
        if self.metadata.get("authorization_response_iss_parameter_supported"):
            answer["iss"] = self.name
        return Reply(b"", 302, {"Location": f"{asked['redirect_uri']}?{urlencode(answer)}"})

    def token(self, request):
        form = dict(parse_qsl(request.body.decode(), keep_blank_values=True))
        client_id = self._authenticated(form, request.headers.get("authorization"))
        if not client_id:
            return refusal("invalid_client", 401)
        if form.get("resource") != self.resource:
            return refusal("invalid_target")
        with self.lock:
            grant = self._redeem(form)
            if not grant or grant["client_id"] != client_id:
                return refusal("invalid_grant")
            access, refresh = secrets.token_hex(8), secrets.token_hex(8)
            self.access[access] = self.refresh[refresh] = grant
        return Reply({"access_token": access, "refresh_token": refresh, "expires_in": 3600})

    def _authenticated(self, form, header):
        client_id, secret = form.get("client_id"), form.get("client_secret")
        method = "none" if secret is None else "client_secret_post"
        if header:
            if secret is not None:
                return None
            login = base64.b64decode(header.removeprefix("Basic ")).decode()
            client_id, secret = map(unquote_plus, login.split(":"))
            method = "client_secret_basic"
        client = self.clients.get(client_id, {})
        expected = (client.get("token_endpoint_auth_method"), client.get("client_secret"))
        return client_id if (method, secret) == expected else None

    def _redeem(self, form):
        if form["grant_type"] == "refresh_token":
            if form["refresh_token"] in self.used:
                self.access.clear()
                self.refresh.clear()
            self.used.add(form["refresh_token"])
            return self.refresh.pop(form["refresh_token"], None)
        asked = self.codes.pop(form["code"], {})
        challenge = base64.urlsafe_b64encode(
            hashlib.sha256(form["code_verifier"].encode()).digest()
        )
        proof = (challenge.decode().rstrip("="), form["redirect_uri"])
        return asked if proof == (asked.get("code_challenge"), asked.get("redirect_uri")) else None


class HostedMcp(McpStandIn):
    """An MCP server that takes only its issuer's tokens. Its tool says whose it was given."""

    def __init__(self, issuer, path="/mcp"):
        super().__init__(path)
        self.about = {"resource": self.address, "scopes_supported": ["orders"]}
        self.routes[RESOURCE_METADATA + path] = lambda request: Reply(self.about)
        self.challenge = f'Bearer resource_metadata="{self.url}{RESOURCE_METADATA}{path}"'
        self.needs = {"orders"}
        self.trust(issuer)

    def trust(self, issuer):
        self.issuer = issuer
        self.about["authorization_servers"] = [issuer.url]
        issuer.resource = self.about["resource"]

    def serve_mcp(self, request):
        grant = self._grant(request)
        if not grant:
            return Reply({"error": "invalid_token"}, 401, {"WWW-Authenticate": self.challenge})
        if not self.needs <= grant["scopes"]:
            challenge = f'Bearer error="insufficient_scope", scope="{" ".join(sorted(self.needs))}"'
            return Reply({"error": "insufficient_scope"}, 403, {"WWW-Authenticate": challenge})
        return super().serve_mcp(request)

    def result_for(self, request):
        return {"content": [{"type": "text", "text": f"Person {self._grant(request)['person']}"}]}

    def _grant(self, request):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        return self.issuer.access.get(token)


class SdkAccounts:
    """The storage that the SDK's authorization server needs. Its handlers enforce the rules."""

    def __init__(self):
        self.clients, self.pending, self.codes, self.access, self.refresh = {}, {}, {}, {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        self.pending[params.state] = (client, params)
        return f"/login?{urlencode({'state': params.state})}"

    async def login(self, request):
        state, name = request.query_params["state"], request.query_params.get("name")
        if not name:
            return HTMLResponse(
                f'<form><input type="hidden" name="state" value="{html.escape(state)}">'
                '<label>Name <input name="name"></label><button>Agree</button></form>'
            )
        client, params = self.pending.pop(state)
        code = AuthorizationCode(
            code=secrets.token_hex(16),
            client_id=client.client_id,
            expires_at=time.time() + 300,
            subject=name,
            **params.model_dump(exclude={"state"}),
        )
        self.codes[code.code] = code
        answer = urlencode({"code": code.code, "state": state})
        return RedirectResponse(f"{params.redirect_uri}?{answer}", 302)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(self.codes.pop(authorization_code.code))

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        return self._issue(self.refresh.pop(refresh_token.token))

    async def load_access_token(self, token):
        return self.access.get(token)

    def _issue(self, earlier):
        fields = earlier.model_dump(include={"client_id", "scopes", "resource", "subject"})
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.access[access] = AccessToken(token=access, **fields)
        self.refresh[refresh] = RefreshToken(token=refresh, **fields)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


def serve_with_sdk(asgi):
    """Starts a server that uses the SDK's own auth, and returns its address and its accounts."""
    # The server must know its address before it is made.
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    accounts = SdkAccounts()
    auth = AuthSettings(
        issuer_url=url,
        resource_server_url=f"{url}/mcp",
        validate_token_resource=True,
        required_scopes=["orders"],
        client_registration_options=ClientRegistrationOptions(
            enabled=True, valid_scopes=["orders"]
        ),
    )
    server = MCPServer("Shop", log_level="CRITICAL", auth=auth, auth_server_provider=accounts)
    server.custom_route("/login", ["GET"])(accounts.login)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def who() -> str:
        """Says whose account this is."""
        return f"This is {get_access_token().subject}"

    @server.tool()
    def refund(order: int) -> str:
        """Refunds an order."""
        return "Refunded"

    asgi(server.streamable_http_app(), listener)
    return f"{url}/mcp", accounts
