"""Makes a draft from a folder or a .gpt file, and says what it still needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from django.core.exceptions import ValidationError
from django.core.files import File
from django.utils.translation import gettext as _

from builder.accounts.models import User
from builder.functions.base import BaseFunction, ImportContext, new_function_id
from builder.functions.models import PrivateHost
from builder.gpts import cleanup, pictures, tool_availability
from builder.gpts.models import GPT
from builder.gpts.spec import MAX_ACTIONS, MAX_DOCUMENTS, Spec
from builder.gpts.transfer import bundle, manifest, secret_removal, unpacking
from builder.knowledge.models import Collection, Document
from builder.knowledge.problems import UnreadableFile, explain
from builder.knowledge.sites.settings import SiteSettings
from builder.lib import text
from builder.providers.models import Model


@dataclass(frozen=True)
class BundledFile:
    """A knowledge file that gpt.yaml names."""

    path: Path
    details: manifest.FileDetails
    for_interpreter: bool
    # Whether it is among the spec's `table_files`.
    for_queries: bool


def import_gpt(
    path: Path, owner: User, unfinished: bool = False, changes: Path | None = None
) -> tuple[GPT, list[str]]:
    """A draft from a folder or a .gpt file, and what its owner should know.

    Its sites are still to be crawled, and its documents to be read. With `unfinished`, a fault in
    its steps is a note and not a refusal. The fields in the YAML file `changes` replace those of
    gpt.yaml.
    """
    notes: list[str] = []
    with bundle.opened(path) as root:
        spec, entries = manifest.read(bundle.member(root, bundle.MANIFEST), changes)
        files = _bundled_files(root, spec, entries)
        _check_collection_files(root, entries)
        picture = bundle.member(root, spec.picture) if spec.picture else None
        if spec.stores or spec.uploads:
            notes.append(_("Its “stores” and “uploads” were left out. Add their files instead."))
        spec = without_stored_files(spec)
        context = ImportContext(
            find_file=partial(bundle.member, root),
            allowed_hosts=partial(PrivateHost.objects.open_to, owner.pk),
            notes=notes,
        )
        with all_or_nothing(spec):
            for entry in entries.functions:
                spec.functions.append(without_secrets(entry.imported(context)))
            if spec.action_count > MAX_ACTIONS:
                message = _("A GPT holds at most %(limit)s operations.")
                raise ValidationError(message % {"limit": f"{MAX_ACTIONS:,}"})
            faults = spec.faults()
            if faults and not unfinished:
                raise ValidationError([f"gpt.yaml: {fault}" for fault in faults])
            if picture:
                with picture.open("rb") as opened:
                    spec.picture = pictures.store(opened)
            for file in files:
                add_knowledge(spec, _store(file, owner), file.for_interpreter, file.for_queries)
            gpt = GPT.objects.create(owner=owner, draft=spec.stored())
        with unpacking.all_or_nothing(gpt, notes) as unpacker:
            _add_collections(unpacker, root, entries)
    notes += unpacking.left_out_notes(entries.collections_left_out)
    return gpt, [*notes, *faults, *still_needed(gpt)]


def without_stored_files(spec: Spec) -> Spec:
    """A copy of a spec with no picture and no files."""
    return spec.model_copy(
        update={
            "picture": "",
            "knowledge": [],
            "interpreter_files": [],
            "table_files": [],
            "stores": [],
            "uploads": [],
        }
    )


def without_secrets(function: BaseFunction) -> BaseFunction:
    """A copy of a function that names no stored secret and nobody's sign-in.

    A file must not be able to name those of its importer. Sign-ins are kept by the function's id.
    """
    auth = function.auth.model_copy(update={"secret": ""})
    return function.model_copy(update={"id": new_function_id(), "auth": auth})


@contextmanager
def all_or_nothing(spec: Spec) -> Iterator[None]:
    """If the block fails, deletes what the spec holds. It must hold nothing of another GPT's."""
    try:
        yield
    except BaseException:
        cleanup.discard(spec.stored_names)
        raise


def check_file_count(count: int) -> None:
    if count > MAX_DOCUMENTS:
        message = _("A GPT holds at most %(limit)s files.")
        raise ValidationError(message % {"limit": f"{MAX_DOCUMENTS:,}"})


def add_file(
    owner: User, name: str, file: "File[bytes]", encoding: str = "", url: str = ""
) -> Document:
    try:
        return Document.objects.add(owner, name, file, encoding, url)
    except UnreadableFile as error:
        raise ValidationError(f"{name}: {explain(error.problem, error.detail)}") from None


def add_knowledge(
    spec: Spec, document: Document, for_interpreter: bool, for_queries: bool = False
) -> None:
    spec.knowledge.append(document.pk)
    if for_interpreter:
        spec.interpreter_files.append(document.pk)
    if for_queries:
        spec.table_files.append(document.pk)


def still_needed(gpt: GPT) -> list[str]:
    """What a GPT that has just arrived depends on, and did not bring."""
    spec = gpt.spec
    notes = secret_removal.missing_key_notes(spec)
    for function in spec.functions:
        if function.auth.kind != "none" and not function.auth.registers_itself:
            message = _("Enter the secret for %(name)s in the editor.")
            notes.append(message % {"name": function.name})
        if function.called_gpt:
            notes.append(_note_on_called_gpt(function, gpt.owner_id))
    if spec.model and not Model.objects.filter(label=spec.model).exists():
        message = _("The model “%(label)s” is not set up here. Choose another in the editor.")
        notes.append(message % {"label": spec.model})
    if spec.tools:
        for switch in tool_availability.switch_states(spec):
            if switch.on and switch.missing:
                notes.append(f"{switch.label}: {switch.missing}")
    return notes


def _note_on_called_gpt(function: BaseFunction, owner_id: int) -> str:
    other = GPT.objects.usable_by(owner_id).filter(pk=function.called_gpt).first()
    if not other:
        message = _("%(name)s calls a GPT that you lack. Choose one in the editor.")
        return message % {"name": function.name}
    other_name = other.published.spec.name if other.published else ""
    message = _("%(name)s calls the GPT “%(other)s”, with its actions.")
    return message % {"name": function.name, "other": other_name}


def _bundled_files(root: Path, spec: Spec, entries: manifest.ManifestEntries) -> list[BundledFile]:
    for_interpreter = dict.fromkeys(bundle.member(root, name) for name in spec.interpreter_files)
    for_queries = dict.fromkeys(bundle.member(root, name) for name in spec.table_files)
    knowledge = dict.fromkeys(bundle.member(root, name) for name in spec.knowledge)
    paths = knowledge | for_interpreter | for_queries
    check_file_count(len(paths))
    details = {bundle.member(root, name): each for name, each in entries.file_details.items()}
    return [
        BundledFile(
            path,
            details.get(path, manifest.FileDetails()),
            path in for_interpreter,
            path in for_queries,
        )
        for path in paths
    ]


def _store(file: BundledFile, owner: User) -> Document:
    name = file.details.name or file.path.name
    with file.path.open("rb") as opened:
        return add_file(owner, name, File(opened), file.details.encoding, file.details.url)


def _check_collection_files(root: Path, entries: manifest.ManifestEntries) -> None:
    """Refuses, before anything is stored, files that are missing or more than an archive holds."""
    files = [file for entry in entries.collections for file in entry.files]
    bundle.check_size(len(files), 0)
    bundle.check_size(0, sum(bundle.member(root, file.path).stat().st_size for file in files))


def _add_collections(
    unpacker: unpacking.Unpacker, root: Path, entries: manifest.ManifestEntries
) -> None:
    sites: list[tuple[SiteSettings, Collection | None]] = [(site, None) for site in entries.sites]
    for entry in entries.collections:
        name, description = text.storable(entry.name), text.storable(entry.description)
        collection = unpacker.add_collection(name, description)
        for file in entry.files:
            path = text.storable(file.name or file.path)
            with bundle.member(root, file.path).open("rb") as opened:
                document = add_file(collection.owner, path, File(opened), file.encoding, file.url)
            unpacking.add_member(collection, document, path, file.attributes)
        sites += [(site, collection) for site in entry.sites]
    # Last, so that nothing is fetched for an import that a file makes fail.
    for site, holder in sites:
        unpacker.add_site(site, holder)
