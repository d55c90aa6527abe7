"""A function's secret, which is bound to its owner and to the origin it was entered for."""

import base64
import re

from builder.accounts import vault
from builder.accounts.models import Secret, digest
from builder.functions.base import BaseFunction
from builder.functions.schema import Auth, origin
from builder.lib.credential import Credential


def find(function: BaseFunction, owner_id: int) -> Secret | None:
    """The secret that a function names, if it is this owner's and for the function's origin."""
    if not function.auth.secret:
        return None
    owned = Secret.objects.filter(pk=function.auth.secret, owner_id=owner_id)
    return owned.filter(origin=_origin(function)).first()


def reveal(function: BaseFunction, owner_id: int) -> str:
    """The function's secret in the clear. It is empty if there is none that can be read."""
    secret = find(function, owner_id)
    if not secret:
        return ""
    try:
        return secret.reveal()
    except vault.DecryptionFailed:
        return ""


def store(function: BaseFunction, value: str, owner_id: int) -> None:
    """Gives the function a secret of its own. Whatever else names its old one keeps that."""
    secret = Secret.objects.create(
        owner_id=owner_id, origin=_origin(function), sealed=vault.seal(value)
    )
    function.auth.secret = secret.pk


def replace(function: BaseFunction, value: str, owner_id: int) -> None:
    """Gives the function's secret a new value, in every version that names it too."""
    secret = find(function, owner_id)
    if not secret:
        store(function, value, owner_id)
        return
    secret.sealed = vault.seal(value)
    secret.save()


def authenticate_alike(one: BaseFunction, other: BaseFunction) -> bool:
    """Whether two functions send a secret in one way to one place, so one value serves both."""
    return _use(one) == _use(other)


def _use(function: BaseFunction) -> tuple[str, ...]:
    auth = function.auth
    name = auth.name.lower() if auth.kind == "header" else auth.name
    return (auth.kind, name, _origin(function), auth.client_id, auth.token_url)


def as_credential(auth: Auth, secret: str) -> Credential:
    """The header or query parameter that carries a secret."""
    match auth.kind:
        case "bearer":
            return bearer(re.sub("(?i)^bearer +", "", secret))
        case "basic":
            return Credential({"Authorization": basic(re.sub("(?i)^basic +", "", secret))})
        case "header":
            return Credential({auth.name: secret})
        case "query":
            return Credential(query={auth.name: secret})
    return Credential()


def bearer(token: str) -> Credential:
    return Credential({"Authorization": f"Bearer {token}"})


def basic(login: str) -> str:
    """The Authorization header for "name:password"."""
    # With no colon, it is taken to be encoded already, as ChatGPT's editor wants it.
    if ":" in login:
        login = base64.b64encode(login.encode()).decode()
    return f"Basic {login}"


def _origin(function: BaseFunction) -> str:
    if function.auth.is_discovered:
        # Another path of the same host could name another sign-in server.
        return f"issuer {digest(function.url)}"
    if function.auth.kind == "oauth":
        return origin(function.auth.token_url)
    return origin(function.url)
