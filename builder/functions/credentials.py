"""A function's secret, which is bound to its owner and to the origin it was entered for."""

import base64
import re

from builder.accounts import vault
from builder.accounts.models import Secret
from builder.functions.schema import Auth, Function, origin
from builder.lib.credential import Credential


def stored(function: Function, owner_id: int) -> Secret | None:
    mine = Secret.objects.filter(pk=function.auth.secret, owner_id=owner_id)
    return mine.filter(origin=_origin(function)).first() if function.auth.secret else None


def reveal(function: Function, owner_id: int) -> str:
    secret = stored(function, owner_id)
    try:
        return secret.reveal() if secret else ""
    except vault.DecryptionFailed:
        return ""


def store(function: Function, value: str, owner_id: int) -> None:
    """A new value for the same origin replaces the old one in published versions too."""
    secret = stored(function, owner_id) or Secret(owner_id=owner_id, origin=_origin(function))
    secret.sealed = vault.seal(value)
    secret.save()
    function.auth.secret = secret.pk


def present(auth: Auth, secret: str) -> Credential:
    match auth.kind:
        case "bearer":
            return Credential({"Authorization": "Bearer " + re.sub("(?i)^bearer +", "", secret)})
        case "basic":
            return Credential({"Authorization": basic(re.sub("(?i)^basic +", "", secret))})
        case "header":
            return Credential({auth.name: secret})
        case "query":
            return Credential(query={auth.name: secret})
    return Credential()


def basic(pair: str) -> str:
    """With no colon, it is taken to be encoded already, as ChatGPT's editor wants it."""
    return "Basic " + (base64.b64encode(pair.encode()).decode() if ":" in pair else pair)


def _origin(function: Function) -> str:
    return origin(function.auth.token_url if function.auth.kind == "oauth" else function.url)
