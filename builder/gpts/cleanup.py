"""Deletes the documents, secrets and pictures that a GPT no longer refers to."""

from collections.abc import Iterable
from functools import partial

from django.db import transaction

from builder.accounts.models import Secret
from builder.gpts import pictures
from builder.gpts.models import GPT
from builder.knowledge.models import Document


@transaction.atomic
def release(gpt: GPT, names: Iterable[str]) -> None:
    """Deletes those of these that neither the draft nor any version uses."""
    discard(set(names) - _held(gpt))


@transaction.atomic
def delete(gpt: GPT) -> None:
    held = _held(gpt)
    gpt.delete()
    discard(held)


def _held(gpt: GPT) -> set[str]:
    specs = [gpt.spec, *(version.spec for version in gpt.versions.all())]
    return {
        name
        for spec in specs
        for name in [spec.picture, *spec.knowledge, *(f.secret for f in spec.functions)]
    }


def discard(names: set[str]) -> None:
    Document.objects.filter(pk__in=names).discard()
    Secret.objects.filter(pk__in=names).delete()
    for name in names:
        if name.startswith(pictures.PREFIX):
            transaction.on_commit(partial(pictures.delete, name))
