"""Deletes the documents, secrets and pictures that a GPT no longer refers to."""

from collections.abc import Iterable
from functools import partial

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext as _

from builder.accounts.models import Secret
from builder.functions import stored
from builder.functions.models import Grant, Registration
from builder.gpts import pictures
from builder.gpts.models import GPT, Version
from builder.knowledge.models import Content, Document, Index

# These two are for `runs`, which this package does not know.
# Sent with the ids of `documents`.
deleting_for_good = Signal()
# Sent with a `gpt`, outside any transaction.
deleting_gpt = Signal()


@transaction.atomic
def release(gpt: GPT, names: Iterable[str]) -> None:
    """Deletes each of the named things that neither the draft nor any version uses."""
    discard(_with_editions(gpt, set(names)) - _referenced(gpt))


def delete(gpt: GPT) -> None:
    """Deletes a GPT. Call it in no transaction: the conversations go first, a few at a time."""
    gpt.links.filter(revoked_at=None).update(revoked_at=timezone.now())
    deleting_gpt.send(GPT, gpt=gpt)
    with transaction.atomic():
        names = _referenced(gpt)
        gpt.delete()
        discard(names)


def gpts_using(content: Content) -> list[str]:
    """The names of the GPTs that have this file, in their draft or in any version."""
    ids = set(content.document_set.values_list("pk", flat=True))
    gpts = GPT.objects.filter(owner=content.owner_id).prefetch_related("versions")
    return [gpt.spec.name or _("Untitled GPT") for gpt in gpts if ids & _referenced(gpt)]


def delete_for_good(content: Content) -> None:
    """Deletes a file from every draft and version, with what steps found in it.

    Nothing else changes a version. An attachment with the same bytes belongs to its conversation,
    and stays.
    """
    with transaction.atomic():
        gpts = GPT.objects.filter(owner=content.owner_id).prefetch_related("versions")
        documents = set(content.document_set.values_list("pk", flat=True))
        ids = {pk for gpt in gpts for pk in documents & _referenced(gpt)}
        deleting_for_good.send(Document, documents=ids)
        for gpt in gpts:
            if ids & set(gpt.spec.knowledge):
                with gpt.editing() as spec:
                    spec.knowledge = [pk for pk in spec.knowledge if pk not in ids]
        for version in Version.objects.filter(gpt__owner=content.owner_id):
            if ids & set(version.spec.knowledge):
                version.frozen["knowledge"] = [pk for pk in version.spec.knowledge if pk not in ids]
                version.save()
        discard(ids)
    Index.wipe_traces()


def _referenced(gpt: GPT) -> set[str]:
    """The names of all that is stored for a GPT's draft and versions."""
    names = gpt.spec.stored_names.union(
        *(version.spec.stored_names for version in gpt.versions.all())
    )
    return _with_editions(gpt, names)


def _with_editions(gpt: GPT, names: set[str]) -> set[str]:
    """The names, and the earlier editions of the files among them, which stay while they do."""
    return names | Document.objects.filter(content__owner=gpt.owner_id).before(names)


def discard(names: set[str]) -> None:
    """Deletes the named documents, secrets, sign-ins, pictures and stored texts."""
    Document.objects.filter(pk__in=names).discard()
    Secret.objects.filter(pk__in=names).delete()
    Grant.objects.filter(function__in=names).delete()
    Registration.objects.filter(function__in=names).delete()
    for name in names:
        for store in (pictures, stored):
            if name.startswith(store.PREFIX):
                transaction.on_commit(partial(store.delete, name))
