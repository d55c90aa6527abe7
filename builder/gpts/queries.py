"""The queries about GPTs and links that every message needs. Their rules are in `models`."""

from collections.abc import Collection
from datetime import date

from django.db.models import QuerySet

from builder.accounts.models import Asker
from builder.gpts.models import GPT, Link, Version
from builder.ledger.models import today
from builder.lib.prepared import prepared


@prepared
def _gpt(pk: str) -> QuerySet[GPT]:
    return GPT.objects.filter(pk=pk)


def load_gpt(pk: str) -> GPT | None:
    """The GPT with its published version."""
    gpt = _gpt.first(pk)
    if gpt and gpt.published_id:
        gpt.published = load_version(gpt.published_id)
    return gpt


@prepared
def _version(pk: int) -> QuerySet[Version]:
    return Version.objects.filter(pk=pk)


def load_version(pk: int) -> Version | None:
    return _version.first(pk)


@prepared
def _version_numbers(*pks: int) -> QuerySet[Version, tuple[int, int]]:
    return Version.objects.filter(pk__in=pks).values_list("pk", "number")


def version_numbers(pks: Collection[int]) -> dict[int, int]:
    return dict(_version_numbers.among(pks))


@prepared
def _editable(gpt_id: str, user_id: int) -> QuerySet[GPT, tuple[str]]:
    return GPT.objects.editable_by(user_id).filter(pk=gpt_id).values_list("pk")


def may_edit(gpt_id: str | None, user_id: int | None) -> bool:
    """Whether the GPT is among `GPT.objects.editable_by(user_id)`."""
    return bool(gpt_id and user_id and _editable.first(gpt_id, user_id))


@prepared
def _usable(gpt_id: str, user_id: int) -> QuerySet[GPT, tuple[str]]:
    return GPT.objects.usable_by(user_id).filter(pk=gpt_id).values_list("pk")


def may_use(gpt_id: str, user_id: int) -> bool:
    """Whether the GPT is among `GPT.objects.usable_by(user_id)`."""
    return bool(_usable.first(gpt_id, user_id))


def opens_files(gpt_id: str, asker: Asker) -> bool:
    """Whether the asker gets the GPT's whole files even where its spec keeps them closed."""
    return may_edit(gpt_id, asker.person_id)


@prepared
def _open_link(pk: int, day: date) -> QuerySet[Link]:
    return Link.objects.open_on(day).filter(pk=pk)


def open_link(pk: int) -> Link | None:
    return _open_link.first(pk, today())


@prepared
def _open_link_at(token: str, day: date) -> QuerySet[Link]:
    return Link.objects.open_on(day).filter(token=token)


def open_link_at(token: str) -> Link | None:
    return _open_link_at.first(token, today())
