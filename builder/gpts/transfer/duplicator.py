"""A copy of a GPT's draft that shares nothing with it which deleting either would remove."""

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils.translation import gettext as _

from builder.accounts.models import User
from builder.gpts import pictures
from builder.gpts.models import GPT
from builder.gpts.spec import MAX_NAME_LENGTH
from builder.gpts.transfer import exporter, importer
from builder.knowledge.models import Content, Document


def duplicate(gpt: GPT, owner: User) -> GPT:
    """A copy of a draft, without its secrets. Another owner's documents are still to be read."""
    scrubbed = exporter.self_contained(gpt.spec, gpt.owner_id)
    source = scrubbed.spec
    name = _("Copy of %(name)s") % {"name": source.name or _("Untitled GPT")}
    spec = importer.without_stored_files(source)
    spec.name = name[:MAX_NAME_LENGTH]
    spec.functions = []
    with importer.all_or_nothing(spec):
        try:
            if source.picture:
                with default_storage.open(pictures.path(source.picture)) as picture:
                    spec.picture = pictures.store(picture)
            for function in source.functions:
                copy = function.duplicated(scrubbed.stored_texts[function.id])
                spec.functions.append(importer.without_secrets(copy))
            for document in scrubbed.documents:
                for_interpreter = document.pk in source.interpreter_files
                for_queries = document.pk in source.table_files
                copied = _copy_document(document, owner)
                importer.add_knowledge(spec, copied, for_interpreter, for_queries)
        except FileNotFoundError:
            raise ValidationError(_("One of its files has been deleted. Try again.")) from None
        return GPT.objects.create(owner=owner, draft=spec.stored())


def _copy_document(document: Document, owner: User) -> Document:
    """A new document. It shares the content if that is the owner's already."""
    content = document.content
    with transaction.atomic():
        if Content.objects.filter(pk=content.pk, owner=owner).exists():
            return Document.objects.create(content=content, name=document.name, url=document.url)
    with content.file.open("rb") as file:
        return importer.add_file(owner, document.name, file, content.chosen_encoding, document.url)
