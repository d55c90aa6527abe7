"""Adds files to a draft, where a new edition takes the place of the one before.

`Document.replaces` leads from a file to its earlier editions. They stay stored for as long as it
does, so that their citations open, and one of them is in the draft for as long as it is unreadable.
"""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.dispatch import receiver
from django.utils.translation import gettext as _

from builder.gpts import cleanup
from builder.gpts.models import GPT
from builder.gpts.spec import MOST_DOCUMENTS, Spec
from builder.knowledge import identity, ingest
from builder.knowledge.models import Content, Document


def add(gpt: GPT, document: Document, replace: bool = True) -> None:
    """Puts a new document in the draft, or deletes it if its bytes are there or it is refused."""
    try:
        with transaction.atomic():
            # A reader that ends now either has ended, or will find what this replaces.
            document.content.refresh_from_db(from_queryset=Content.objects.select_for_update())
            with gpt.editing() as spec:
                added = _add(spec, document, replace)
    except ValidationError:
        cleanup.release(gpt, [document.pk])
        raise
    if not added:
        cleanup.release(gpt, [document.pk])


def keep_both(gpt: GPT, pk: str) -> None:
    """Puts back the edition that a file replaced. From then on they are separate files."""
    with gpt.editing() as spec:
        if pk not in spec.knowledge:
            raise ValidationError(_("That file has been replaced or removed since."))
        document = Document.objects.get(pk=pk)
        earlier = _earlier(document)
        if not earlier:
            return
        kept = _readable(earlier) or earlier[0]
        if kept.pk not in spec.knowledge:
            _check_room(spec)
            _insert(spec, kept, beside=document)
        Document.objects.filter(pk=pk).update(replaces=None)
    cleanup.release(gpt, [edition.pk for edition in earlier])


def remove(gpt: GPT, pk: str) -> None:
    """Takes a file out of the draft. If it has not been read, the edition before it comes back."""
    with gpt.editing() as spec:
        if pk not in spec.knowledge:
            return
        document = Document.objects.filter(pk=pk).first()
        if document and document.content.pending:
            _fall_back(spec, document)
        _take_out(spec, {pk})
        Document.objects.filter(replaces=pk).update(replaces=None)
    cleanup.release(gpt, [pk])


def has_stand_in(spec: Spec, document: Document) -> bool:
    """Whether an earlier edition is in the draft because this file has not been read."""
    if not document.replaces_id:
        return False
    if document.content.failed:
        return any(edition.pk in spec.knowledge for edition in _earlier(document))
    return document.replaces_id in spec.knowledge


@receiver(ingest.reading_ended)
def _on_read(content: Content, **details: Any) -> None:
    for document in content.document_set.exclude(replaces=None):
        in_draft = Q(draft__knowledge__icontains=document.pk)
        in_published = Q(published__frozen__knowledge__icontains=document.pk)
        for gpt in GPT.objects.filter(in_draft | in_published, owner=content.owner_id):
            with gpt.editing() as spec:
                # Both may have been kept while this waited for the draft.
                current = Document.objects.filter(pk=document.pk).first()
                if not current:
                    continue
                if current.pk in spec.knowledge:
                    _settle(spec, current)
                _settle_published(gpt, current)


def _settle_published(gpt: GPT, document: Document) -> None:
    """Publishes a new version, if a file's reading has left this one with no edition or two."""
    if gpt.published and document.pk in gpt.published.spec.knowledge:
        live = gpt.published.spec.model_copy(deep=True)
        _settle(live, document)
        gpt.freeze(live)


def _add(spec: Spec, document: Document, replace: bool) -> bool:
    present = Document.objects.filter(pk__in=spec.knowledge).order_by("-created_at")
    if twin := present.filter(content=document.content).first():
        if identity.is_same(twin, document.name, document.url):
            return False
        raise ValidationError(
            _("The same file is here already, as %(name)s.") % {"name": twin.name}
        )
    files = present.values_list("pk", "name", "url") if replace else []
    replaced = next((pk for pk, name, url in files if identity.is_same(document, name, url)), None)
    if not replaced:
        _check_room(spec)
        spec.knowledge.append(document.pk)
        return True
    document.replaces = Document.objects.get(pk=replaced)
    document.save(update_fields=["replaces"])
    _insert(spec, document, beside=document.replaces)
    _settle(spec, document)
    return True


def _settle(spec: Spec, document: Document) -> None:
    """Takes a file's earlier editions out of the draft, but for the one that must stand in."""
    _take_out(spec, {edition.pk for edition in _earlier(document)})
    if document.content.failed:
        _fall_back(spec, document)


def _fall_back(spec: Spec, document: Document) -> None:
    readable = _readable(_earlier(document))
    if readable and readable.pk not in spec.knowledge:
        _insert(spec, readable, beside=document)
    if len(spec.knowledge) > MOST_DOCUMENTS:
        _take_out(spec, {document.pk})


def _earlier(document: Document) -> list[Document]:
    """A file's earlier editions, the newest first."""
    if not document.replaces_id:
        return []
    ids = Document.objects.filter(content__owner=document.content.owner_id).before([document.pk])
    found = Document.objects.filter(pk__in=ids).select_related("content")
    return list(found.order_by("-created_at"))


def _readable(editions: list[Document]) -> Document | None:
    return next((edition for edition in editions if not edition.content.failed), None)


def _insert(spec: Spec, document: Document, beside: Document) -> None:
    """Adds an edition next to another, and gives it to the interpreter if that one is given."""
    spec.knowledge.insert(spec.knowledge.index(beside.pk), document.pk)
    if beside.pk in spec.interpreter_files:
        spec.interpreter_files.append(document.pk)


def _take_out(spec: Spec, ids: set[str]) -> None:
    spec.knowledge = [pk for pk in spec.knowledge if pk not in ids]
    spec.interpreter_files = [pk for pk in spec.interpreter_files if pk not in ids]


def _check_room(spec: Spec) -> None:
    if len(spec.knowledge) >= MOST_DOCUMENTS:
        raise ValidationError(_("A GPT holds at most 10,000 files."))
