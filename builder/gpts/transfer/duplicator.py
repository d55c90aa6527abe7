"""A copy of a GPT's draft that shares nothing with it which deleting either would remove."""

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils.translation import gettext as _

from builder.accounts.models import User
from builder.functions import stored
from builder.functions.schema import Function
from builder.gpts import pictures
from builder.gpts.models import GPT
from builder.gpts.spec import NAME_LENGTH
from builder.gpts.transfer import exporter, importer
from builder.knowledge.models import Content, Document
from builder.lib.ids import new_id


def duplicate(gpt: GPT, owner: User) -> GPT:
    """Another owner's documents are still to be read."""
    keyless = exporter.self_contained(gpt.spec, gpt.owner_id)
    source = keyless.spec
    name = _("Copy of %(name)s") % {"name": source.name or _("Untitled GPT")}
    spec = source.model_copy(update={"name": name[:NAME_LENGTH], "picture": ""})
    spec.knowledge, spec.interpreter_files, spec.functions = [], [], []
    with importer.all_or_nothing(spec):
        try:
            if source.picture:
                with default_storage.open(pictures.path(source.picture)) as picture:
                    spec.picture = pictures.store(picture)
            for function in source.functions:
                spec.functions.append(_function(function, keyless.schemas))
            for document in keyless.documents:
                spec.knowledge.append(pk := _document(document, owner).pk)
                spec.interpreter_files += [pk] if document.pk in source.interpreter_files else []
        except FileNotFoundError:
            raise ValidationError(_("One of its files has been deleted. Try again.")) from None
        return GPT.objects.create(owner=owner, draft=spec.stored())


def _function(function: Function, schemas: dict[str, str]) -> Function:
    # People's sign-ins are kept by the function's id.
    auth = function.auth.model_copy(update={"secret": ""})
    copy = function.model_copy(update={"id": new_id("fn_"), "auth": auth})
    if copy.kind == "openapi":
        copy.document = stored.store(schemas[function.id])
    return copy


def _document(document: Document, owner: User) -> Document:
    content = document.content
    with transaction.atomic():
        if Content.objects.filter(pk=content.pk, owner=owner).exists():
            return Document.objects.create(content=content, name=document.name, url=document.url)
    with content.file.open("rb") as file:
        return importer.add_file(owner, document.name, file, content.encoding, document.url)
