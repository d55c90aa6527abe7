"""Writes a GPT as a .gpt file, which `importing` reads back."""

import re
import shutil
import unicodedata
import zipfile
from pathlib import PurePath
from typing import IO

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from builder.functions.schema import Function
from builder.gpts import pictures
from builder.gpts.spec import MAX_DOCUMENTS, Spec
from builder.gpts.transfer import bundle, manifest, secret_removal
from builder.knowledge.formats import ENCODINGS
from builder.knowledge.models import Document
from builder.knowledge.stores import documents_in

NAME_BYTES = 200


def export(spec: Spec, owner_id: int, file: IO[bytes]) -> None:
    keyless = self_contained(spec, owner_id)
    spec, documents = keyless.spec, keyless.documents
    paths = _paths(documents)
    spec.name = spec.name or _("Untitled GPT")
    spec.knowledge = list(paths.values())
    spec.interpreter_files = [paths[pk] for pk in spec.interpreter_files]
    sources = {paths[d.pk]: d.content.file.name or "" for d in documents}
    if spec.picture:
        sources["picture.webp"], spec.picture = pictures.path(spec.picture), "picture.webp"
    entries = manifest.ManifestEntries()
    for document in documents:
        if (details := _details(document, paths[document.pk])) != manifest.FileDetails():
            entries.file_details[paths[document.pk]] = details
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        bundle.check_size(len(sources), sum(document.content.size for document in documents))
        try:
            entries.functions = [
                _entry(function, number, keyless.schemas, archive)
                for number, function in enumerate(spec.functions, 1)
            ]
            archive.writestr(bundle.MANIFEST, manifest.write(spec, entries))
            for path, name in sources.items():
                with default_storage.open(name) as source, archive.open(path, "w") as copy:
                    shutil.copyfileobj(source, copy)
        except FileNotFoundError:
            raise ValidationError(_("One of its files has been deleted. Try again.")) from None


def self_contained(spec: Spec, owner_id: int) -> secret_removal.ScrubbedGpt:
    """A copy with no typed keys, and its stores and uploads as knowledge."""
    uploads = Document.objects.filter(pk__in=spec.uploads, content__owner=owner_id)
    uploaded = list(uploads.order_by("created_at").values_list("pk", flat=True))
    in_stores = documents_in(spec.stores, [owner_id], spec.searching.only)
    ids = list(dict.fromkeys([*spec.knowledge, *in_stores, *uploaded]))
    if len(ids) > MAX_DOCUMENTS:
        raise ValidationError(_("A GPT holds at most 10,000 files."))
    found = Document.objects.select_related("content").in_bulk(ids)
    marked = set(spec.interpreter_files) & set(spec.knowledge) | set(uploaded)
    copy = spec.model_copy(deep=True)
    copy.knowledge = [pk for pk in ids if pk in found]
    copy.interpreter_files = [pk for pk in copy.knowledge if pk in marked]
    copy.stores, copy.uploads, copy.searching.only = [], [], None
    return secret_removal.without_keys(copy, [found[pk] for pk in copy.knowledge])


def file_name(name: str) -> str:
    """A name that common file systems take."""
    name = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]', "_", unicodedata.normalize("NFC", name))
    return name.encode()[-NAME_BYTES:].decode(errors="ignore").rstrip(". ") or "file"


def _paths(documents: list[Document]) -> dict[str, str]:
    """By id. The second file of a name goes in files-2, and so on."""
    paths: dict[str, str] = {}
    counts: dict[str, int] = {}
    for document in documents:
        name = file_name(document.name)
        count = counts[name.casefold()] = counts.get(name.casefold(), 0) + 1
        paths[document.pk] = f"files/{name}" if count == 1 else f"files-{count}/{name}"
    return paths


def _details(document: Document, path: str) -> manifest.FileDetails:
    encoding = document.content.encoding
    return manifest.FileDetails(
        name="" if document.name == PurePath(path).name else document.name,
        encoding=encoding if encoding in ENCODINGS and encoding != "utf-8" else "",
        url=document.url,
    )


def _entry(
    function: Function, number: int, schemas: dict[str, str], archive: zipfile.ZipFile
) -> manifest.FunctionEntry:
    if function.kind == "mcp":
        return manifest.McpEntry(
            kind="mcp",
            url=function.url,
            listed=function.tools,
            unticked=function.unticked,
            auth=function.auth,
        )
    if function.kind != "openapi":
        return function
    text = schemas[function.id]
    path = f"openapi/{number}.{'json' if text.lstrip().startswith('{') else 'yaml'}"
    archive.writestr(path, text)
    return manifest.OpenApiEntry(
        kind="openapi",
        document=path,
        base_url=function.base_url,
        source_url=function.source_url,
        operations=[operation.name for operation in function.operations],
        enabled=bool(function.operations),
        auth=function.auth,
    )
