"""Keeps a sign-in between its start and the person's return, which any process may receive."""

import json
from dataclasses import asdict, dataclass, field
from datetime import timedelta

from django.utils import timezone

from builder.accounts import vault
from builder.accounts.models import digest
from builder.functions.models import SignInAttempt

LIFE = timedelta(minutes=30)
MAX_FOR_ONE_TARGET = 10


@dataclass(frozen=True)
class SignInRequest:
    """What a person was sent away with, which their return must match."""

    state: str = field(repr=False)
    verifier: str = field(repr=False)
    redirect_uri: str
    # As in `Grant`.
    audience: str
    # The rest is for a server that was discovered, as in `SignInServer`.
    registration_id: int | None = None
    issuer: str = ""
    names_itself: bool = False


def save(request: SignInRequest, target: dict[str, str], browser: str) -> None:
    """Keeps a request for the browser with this cookie. `target` says what the sign-in is for."""
    SignInAttempt.objects.filter(created_at__lt=timezone.now() - LIFE).delete()
    attempt = SignInAttempt.objects.create(
        state=digest(request.state),
        browser=digest(browser),
        target=digest(json.dumps(target)),
        sealed=vault.seal(json.dumps([asdict(request), target])),
    )
    alike = SignInAttempt.objects.filter(target=attempt.target).order_by("-pk")
    oldest = list(alike.values_list("pk", flat=True)[MAX_FOR_ONE_TARGET:])
    SignInAttempt.objects.filter(pk__in=oldest).delete()


def has_unfinished(browser: str) -> bool:
    """Whether this browser was sent away lately, and has not come back."""
    recent = SignInAttempt.objects.filter(created_at__gte=timezone.now() - LIFE)
    return recent.filter(browser=digest(browser)).exists()


def take(state: str, browser: str) -> tuple[SignInRequest, dict[str, str]] | None:
    """The request and the target that were saved for a state: once, and only for its browser."""
    matching = SignInAttempt.objects.filter(
        state=digest(state), browser=digest(browser), created_at__gte=timezone.now() - LIFE
    )
    attempt = matching.first()
    if not attempt or not matching.delete()[0]:
        return None
    try:
        fields, target = json.loads(vault.unseal(attempt.sealed))
    except vault.DecryptionFailed:
        return None
    return SignInRequest(**fields), target
