"""Adds files to a draft, where a new edition takes the place of the one before.

`Document.replaces` leads from a file to its earlier editions. They stay stored for as long as the
file does, so that their citations open. While the file is unreadable, one of them stands in for it
in the draft.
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


def add(gpt: GPT, document: Document, replace: bool = True) -> str:
    """Puts a new document in the draft, or deletes it if its bytes are there or it is refused.

    Returns the id under which the draft has the file.
    """
    try:
        with transaction.atomic():
            # With the content locked, its reading either has ended already, or ends later and then
            # finds what this document replaces.
            document.content.refresh_from_db(from_queryset=Content.objects.select_for_update())
            with gpt.editing() as spec:
                pk = _add_to_draft(spec, document, replace)
    except ValidationError:
        cleanup.release(gpt, [document.pk])
        raise
    if pk != document.pk:
        cleanup.release(gpt, [document.pk])
    return pk


def keep_both(gpt: GPT, pk: str) -> None:
    """Puts back the edition that a file replaced. From then on they are separate files."""
    with gpt.editing() as spec:
        if pk not in spec.knowledge:
            raise ValidationError(_("That file has been replaced or removed since."))
        document = Document.objects.get(pk=pk)
        earlier = _earlier_editions(document)
        if not earlier:
            return
        is_published = gpt.published and pk in gpt.published.spec.knowledge
        if is_published and not document.content.passage_count:
            # Parting them now would take away the edition that `in_use` answers from.
            raise ValidationError(_("You can keep both once the new copy has been read."))
        kept = _newest_readable(earlier) or earlier[0]
        if kept.pk not in spec.knowledge:
            _check_room(spec)
            _insert(spec, kept, beside=document)
        Document.objects.filter(pk=pk).update(replaces=None)
    cleanup.release(gpt, [edition.pk for edition in earlier])


def remove(gpt: GPT, pk: str) -> None:
    """Takes a file out of the draft. If it is still unread, the edition before it comes back."""
    with gpt.editing() as spec:
        if pk not in spec.knowledge:
            return
        document = Document.objects.filter(pk=pk).first()
        if document and document.content.pending:
            _insert_stand_in(spec, document)
        _remove_from_draft(spec, {pk})
        Document.objects.filter(replaces=pk).update(replaces=None)
    cleanup.release(gpt, [pk])


def has_stand_in(spec: Spec, document: Document) -> bool:
    """Whether an earlier edition is in the draft because this file has not been read."""
    if not document.replaces_id:
        return False
    if document.content.failed:
        return any(edition.pk in spec.knowledge for edition in _earlier_editions(document))
    return document.replaces_id in spec.knowledge


def published_in(versions: QuerySet[Version]) -> set[str]:
    """The ids of the documents that any of these versions has."""
    ids: set[str] = set()
    for knowledge in versions.values_list("frozen__knowledge", flat=True).iterator(chunk_size=20):
        ids.update(knowledge or ())
    return ids


def has_published_files(gpt: GPT) -> bool:
    """Whether any version of a GPT has files of its own."""
    if not gpt.published:
        return False
    if gpt.published.frozen.get("knowledge"):
        return True
    return gpt.versions.filter(frozen__knowledge__icontains="file-").exists()


def earlier_files(gpt: GPT) -> list[Document]:
    """The files that only published versions still have, and the editions that were replaced."""
    in_draft = set(gpt.spec.knowledge)
    published = published_in(gpt.versions.all())
    replaced = Document.objects.filter(content__owner=gpt.owner_id).before(published | in_draft)
    documents = Document.objects.in_bulk((published | replaced) - in_draft).values()
    return sorted(documents, key=lambda document: (document.name, document.created_at))


def in_use(ids: list[str], owner_id: int) -> list[str]:
    """The documents that answer for a spec's knowledge: of each file, its newest readable edition.

    A version can be published before a new edition's reading has ended, well or badly. Only an
    edition that was published too stands in for it, as any other may have been added by mistake.
    """
    if not ids:
        return []
    replacing = Document.objects.filter(content__owner=owner_id).exclude(replaces=None)
    rows = replacing.values_list(
        "pk", "replaces", "content__passage_count", "replaces__content__passage_count"
    )
    replaces = {}
    passage_counts = {}
    for pk, earlier_pk, count, earlier_count in rows:
        replaces[pk] = earlier_pk
        passage_counts[pk] = count
        passage_counts[earlier_pk] = earlier_count

    in_spec = set(ids)

    # Seldom needed, and it reads every version of the owner's.
    @cache
    def published() -> set[str]:
        return published_in(Version.objects.filter(gpt__owner=owner_id))

    def can_answer(pk: str) -> bool:
        return bool(passage_counts[pk]) and (pk in in_spec or pk in published())

    chosen = {}
    passed_over = set()
    for pk in in_spec & replaces.keys():
        editions = [pk]
        while editions[-1] in replaces:
            editions.append(replaces[editions[-1]])
        chosen[pk] = next(filter(can_answer, editions), pk)
        passed_over |= set(editions) - {chosen[pk]}
    answering = dict.fromkeys(chosen.get(pk, pk) for pk in ids)
    return [pk for pk in answering if pk not in passed_over]


@receiver(ingest.reading_ended)
def _on_reading_ended(content: Content, **details: Any) -> None:
    for document in content.document_set.exclude(replaces=None):
        for gpt in GPT.objects.filter(owner=content.owner_id).with_document(document.pk):
            with gpt.editing() as spec:
                if document.pk in spec.knowledge:
                    # Read it again: the builder may have kept both while this waited for the lock.
                    _retire_earlier_editions(spec, Document.objects.get(pk=document.pk))


def _add_to_draft(spec: Spec, document: Document, replace: bool) -> str:
    """Adds a document to a spec. Returns its id, or that of the same file if it is there."""
    in_draft = Document.objects.filter(pk__in=spec.knowledge).order_by("-created_at")
    duplicate = in_draft.filter(content=document.content).first()
    if duplicate:
        if identity.is_same(duplicate, document.name, document.url):
            return duplicate.pk
        message = _("The same file is here already, as %(name)s.")
        raise ValidationError(message % {"name": duplicate.name})
    previous = _previous_edition(document, in_draft) if replace else None
    if previous:
        document.replaces = previous
        document.save(update_fields=["replaces"])
        _insert(spec, document, beside=previous)
        _retire_earlier_editions(spec, document)
    else:
        _check_room(spec)
        spec.knowledge.append(document.pk)
    return document.pk


def _previous_edition(document: Document, candidates: QuerySet[Document]) -> Document | None:
    """The first of these documents that is an edition of the same file."""
    for pk, name, url in candidates.values_list("pk", "name", "url"):
        if identity.is_same(document, name, url):
            return Document.objects.get(pk=pk)
    return None


def _retire_earlier_editions(spec: Spec, document: Document) -> None:
    """Takes a file's earlier editions out of the draft, but for the one that must stand in."""
    _remove_from_draft(spec, {edition.pk for edition in _earlier_editions(document)})
    if document.content.failed:
        _insert_stand_in(spec, document)


def _insert_stand_in(spec: Spec, document: Document) -> None:
    """Puts a file's newest readable edition in the draft: beside it, or in its place if full."""
    readable = _newest_readable(_earlier_editions(document))
    if readable and readable.pk not in spec.knowledge:
        _insert(spec, readable, beside=document)
    if len(spec.knowledge) > MAX_DOCUMENTS:
        _remove_from_draft(spec, {document.pk})


def _earlier_editions(document: Document) -> list[Document]:
    """A file's earlier editions, the newest first."""
    if not document.replaces_id:
        return []
    ids = Document.objects.filter(content__owner=document.content.owner_id).before([document.pk])
    editions = Document.objects.filter(pk__in=ids).select_related("content")
    return list(editions.order_by("-created_at"))


def _newest_readable(editions: list[Document]) -> Document | None:
    for edition in editions:
        if not edition.content.failed:
            return edition
    return None


def _insert(spec: Spec, document: Document, beside: Document) -> None:
    """Adds an edition next to another, with the ticks that the other has."""
    spec.knowledge.insert(spec.knowledge.index(beside.pk), document.pk)
    if beside.pk in spec.interpreter_files:
        spec.interpreter_files.append(document.pk)
    if beside.pk in spec.table_files:
        spec.table_files.append(document.pk)


def _remove_from_draft(spec: Spec, ids: set[str]) -> None:
    spec.knowledge = [pk for pk in spec.knowledge if pk not in ids]
    spec.interpreter_files = [pk for pk in spec.interpreter_files if pk not in ids]
    spec.table_files = [pk for pk in spec.table_files if pk not in ids]


def _check_room(spec: Spec) -> None:
    if len(spec.knowledge) >= MAX_DOCUMENTS:
        message = _("A GPT holds at most %(limit)s files.")
        raise ValidationError(message % {"limit": f"{MAX_DOCUMENTS:,}"})
