"""Writes a GPT as a .gpt file, which `importer` reads back."""

import re
import shutil
import unicodedata
import zipfile
from pathlib import PurePath
from typing import IO

from django.core.exceptions import ValidationError
from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from builder.functions.base import ExportContext
from builder.gpts import pictures
from builder.gpts.spec import Spec
from builder.gpts.transfer import bundle, importer, manifest, packing, secret_removal
from builder.knowledge.formats import ENCODINGS
from builder.knowledge.identity import last_part
from builder.knowledge.models import Document

MAX_NAME_BYTES = 200
PICTURE_PATH = "picture.webp"


def export(spec: Spec, owner_id: int, file: IO[bytes], person_id: int | None = None) -> None:
    """Writes a spec and its files to a zip archive, without any key or secret.

    It is for the GPT's owner, unless `person_id` is that of another of its editors.
    """
    scrubbed = self_contained(spec, owner_id, person_id or owner_id)
    spec = scrubbed.spec
    paths = _paths({document.pk: document.name for document in scrubbed.documents})
    spec.name = spec.name or _("Untitled GPT")
    spec.knowledge = list(paths.values())
    spec.interpreter_files = [paths[pk] for pk in spec.interpreter_files]
    spec.table_files = [paths[pk] for pk in spec.table_files]
    entries = manifest.ManifestEntries()
    # By their paths in the archive.
    documents = _list_collections(scrubbed.collections, entries)
    for document in scrubbed.documents:
        path = paths[document.pk]
        documents[path] = document
        details = _details(document, path)
        if details != manifest.FileDetails():
            entries.file_details[path] = details
    sources = {path: document.content.file.name or "" for path, document in documents.items()}
    if spec.picture:
        sources[PICTURE_PATH] = pictures.path(spec.picture)
        spec.picture = PICTURE_PATH
    bundle.check_size(len(sources), sum(document.content.size for document in documents.values()))
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, function in enumerate(spec.functions, 1):
            context = ExportContext(
                number=number,
                stored_text=scrubbed.stored_texts[function.id],
                write_file=archive.writestr,
            )
            entries.functions.append(function.exported(context))
        archive.writestr(bundle.MANIFEST, manifest.write(spec, entries))
        try:
            for path, name in sources.items():
                with default_storage.open(name) as source, archive.open(path, "w") as copy:
                    shutil.copyfileobj(source, copy)
        except FileNotFoundError:
            raise ValidationError(_("One of its files has been deleted. Try again.")) from None


def self_contained(spec: Spec, owner_id: int, person_id: int) -> secret_removal.ScrubbedGpt:
    """A copy of a spec with no typed keys, its uploads as knowledge, and its collections apart."""
    uploads = Document.objects.filter(pk__in=spec.uploads, content__owner=owner_id)
    uploaded = list(uploads.order_by("created_at").values_list("pk", flat=True))
    collections = packing.pack(spec, owner_id, person_id)
    ids = list(dict.fromkeys([*spec.knowledge, *uploaded]))
    importer.check_file_count(len(ids))
    documents = Document.objects.select_related("content").in_bulk(ids)
    for_interpreter = (set(spec.interpreter_files) & set(spec.knowledge)) | set(uploaded)
    copy = spec.model_copy(deep=True)
    copy.knowledge = [pk for pk in ids if pk in documents]
    copy.interpreter_files = [pk for pk in copy.knowledge if pk in for_interpreter]
    copy.table_files = [pk for pk in copy.knowledge if pk in spec.table_files]
    copy.stores = []
    copy.uploads = []
    if not collections.packed:
        copy.searching.only = None
    return secret_removal.without_keys(copy, [documents[pk] for pk in copy.knowledge], collections)


def file_name(name: str) -> str:
    """A name that common file systems take."""
    name = re.sub(r'[\x00-\x1f\x7f<>:"/\\|?*]', "_", unicodedata.normalize("NFC", name))
    return name.encode()[-MAX_NAME_BYTES:].decode(errors="ignore").rstrip(". ") or "file"


def _list_collections(
    collections: packing.PackingList, entries: manifest.ManifestEntries
) -> dict[str, Document]:
    """Enters collections and sites in a manifest. Returns their files, by path in the archive."""
    entries.collections_left_out = collections.left_out
    documents = {}
    for packed in collections.packed:
        if packed.is_own_site:
            known = {site.url for site in entries.sites}
            entries.sites += [site for site in packed.sites if site.url not in known]
            continue
        collection = packed.collection
        entry = manifest.CollectionEntry(name=collection.name, description=collection.description)
        entry.sites = packed.sites
        entries.collections.append(entry)
        names = {each.document_id: last_part(each.document.name) for each in packed.files}
        paths = _paths(names)
        for member in packed.files:
            path = f"collections/{len(entries.collections)}/{paths[member.document_id]}"
            documents[path] = member.document
            details = _details(member.document, path).model_dump() | {"name": member.document.name}
            file = manifest.CollectionFile(path=path, attributes=member.attributes, **details)
            entry.files.append(file)
    return documents


def _paths(names: dict[str, str]) -> dict[str, str]:
    """The path in the archive for each name, by id. The second file of a name goes in files-2."""
    paths: dict[str, str] = {}
    counts: dict[str, int] = {}
    for pk, given in names.items():
        name = file_name(given)
        count = counts[name.casefold()] = counts.get(name.casefold(), 0) + 1
        folder = "files" if count == 1 else f"files-{count}"
        paths[pk] = f"{folder}/{name}"
    return paths


def _details(document: Document, path: str) -> manifest.FileDetails:
    details = manifest.FileDetails(url=document.url)
    if document.name != PurePath(path).name:
        details.name = document.name
    encoding = document.content.chosen_encoding
    if encoding in ENCODINGS and encoding != "utf-8":
        details.encoding = encoding
    return details
