"""A function's secret, which is bound to its owner and to the origin it was entered for."""

from builder.accounts import vault
from builder.accounts.models import Secret
from builder.functions.schema import HttpFunction, origin


def stored(secret_id: str, url: str, owner_id: int) -> Secret | None:
    return Secret.objects.filter(pk=secret_id, owner_id=owner_id, origin=origin(url)).first()


def reveal(function: HttpFunction, owner_id: int) -> str:
    secret = stored(function.secret, function.url, owner_id)
    try:
        return secret.reveal() if secret else ""
    except vault.Unreadable:
        return ""


def store(function: HttpFunction, value: str, owner_id: int) -> None:
    """A new value for the same origin replaces the old one in published versions too."""
    secret = stored(function.secret, function.url, owner_id)
    secret = secret or Secret(owner_id=owner_id, origin=origin(function.url))
    secret.sealed = vault.seal(value)
    secret.save()
    function.secret = secret.pk
