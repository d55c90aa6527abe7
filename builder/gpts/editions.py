"""Adds files to a draft, where a new edition takes the place of the one before.

`Document.replaces` leads from a file to its earlier editions. They stay stored for as long as it
does, so that their citations open, and one of them is in the draft for as long as it is unreadable.
"""

from functools import cache
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import receiver
from django.utils.translation import gettext as _

from builder.gpts import cleanup
from builder.gpts.models import GPT, Version
from builder.gpts.spec import MAX_DOCUMENTS, Spec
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
        is_published = gpt.published and pk in gpt.published.spec.knowledge
        if is_published and not document.content.passage_count:
            # Parting them now would take away the edition that `in_use` answers from.
            raise ValidationError(_("You can keep both once the new edition has been read."))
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


def published_in(versions: QuerySet[Version]) -> set[str]:
    """The ids of the documents that any of these versions has."""
    lists = versions.values_list("frozen__knowledge", flat=True)
    return {pk for knowledge in lists.iterator(20) for pk in knowledge or ()}


def in_use(ids: list[str], owner_id: int) -> list[str]:
    """The documents that answer for a spec's knowledge: of each file, its newest readable edition.

    A version can be published before a new edition's reading has ended, well or badly. Only an
    edition that was published too stands in for it, as any other may have been added by mistake.
    """
    if not ids:
        return []
    replacing = Document.objects.filter(content__owner=owner_id).exclude(replaces=None)
    counts = ("content__passage_count", "replaces__content__passage_count")
    replaces, passages = {}, {}
    for pk, earlier, count, earlier_count in replacing.values_list("pk", "replaces", *counts):
        replaces[pk] = earlier
        passages[pk] = count
        passages[earlier] = earlier_count

    given = set(ids)
    published = cache(lambda: published_in(Version.objects.filter(gpt__owner=owner_id)))

    def can_answer(pk: str) -> bool:
        return bool(passages[pk]) and (pk in given or pk in published())

    chosen, passed_over = {}, set()
    for pk in given & replaces.keys():
        editions = [pk]
        while editions[-1] in replaces:
            editions.append(replaces[editions[-1]])
        chosen[pk] = next(filter(can_answer, editions), pk)
        passed_over |= set(editions) - {chosen[pk]}
    answering = dict.fromkeys(chosen.get(pk, pk) for pk in ids)
    return [pk for pk in answering if pk not in passed_over]


@receiver(ingest.reading_ended)
def _on_read(content: Content, **details: Any) -> None:
    for document in content.document_set.exclude(replaces=None):
        drafts = GPT.objects.filter(owner=content.owner_id, draft__knowledge__icontains=document.pk)
        for gpt in drafts:
            with gpt.editing() as spec:
                if document.pk in spec.knowledge:
                    # Both may have been kept while this waited for the draft.
                    _settle(spec, Document.objects.get(pk=document.pk))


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
    if len(spec.knowledge) > MAX_DOCUMENTS:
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
    if len(spec.knowledge) >= MAX_DOCUMENTS:
        raise ValidationError(_("A GPT holds at most 10,000 files."))
