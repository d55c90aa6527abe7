"""The address at which someone who asks through the API signs in to a function's server."""

from dataclasses import asdict, dataclass
from datetime import timedelta

from django.core import signing
from django.urls import reverse
from django.utils import timezone

from builder.accounts import site_url
from builder.accounts.models import Asker
from runs.engine.models import Step

LIFE = timedelta(hours=1)
SALT = "sign-in ticket"


@dataclass(frozen=True)
class SignInTicket:
    """Permission to sign one asker in to one function. It names no run, as some are not stored."""

    asker: Asker
    version_id: int
    function: str
    expires_at: int

    @classmethod
    def read(cls, token: str) -> "SignInTicket | None":
        """The ticket in a token, unless it is forged or has expired."""
        try:
            fields = signing.Signer(salt=SALT).unsign_object(token)
        except signing.BadSignature:
            return None
        ticket = cls(**fields | {"asker": Asker(**fields["asker"])})
        return ticket if ticket.expires_at > timezone.now().timestamp() else None


def url_for(step: Step) -> str | None:
    """The address for a step that waits for a sign-in, while its key and its GPT exist."""
    version_id = step.version_id or step.run.version_id
    asker = step.run.asker
    if not (version_id and asker and step.ended_at):
        return None
    ticket = SignInTicket(asker, version_id, step.function, int((step.ended_at + LIFE).timestamp()))
    token = signing.Signer(salt=SALT).sign_object(asdict(ticket), compress=True)
    return site_url.absolute(reverse("ticket_sign_in", args=[token]))
