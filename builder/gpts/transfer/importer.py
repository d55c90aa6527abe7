from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files import File
from django.utils.translation import gettext as _

from builder.accounts.models import User
from builder.functions import stored
from builder.functions.kinds.mcp import client
from builder.functions.kinds.openapi import document
from builder.functions.models import PrivateHost
from builder.functions.schema import Function, McpServer, OpenApi
from builder.gpts import cleanup, pictures, tool_catalog
from builder.gpts.models import GPT
from builder.gpts.spec import MAX_ACTIONS, MAX_DOCUMENTS, Spec
from builder.gpts.transfer import bundle, manifest, secret_removal
from builder.knowledge.models import Document
from builder.knowledge.problems import UnreadableFile, explain
from builder.lib import event_loop, outbound
from builder.lib.credential import Credential
from builder.lib.ids import new_id
from builder.providers.models import Model


def import_gpt(
    path: Path, owner: User, unfinished: bool = False, changes: Path | None = None
) -> tuple[GPT, list[str]]:
    """A draft from a folder or a .gpt file, whose documents are still to be read, and what its
    owner should know. With `unfinished`, a fault in its steps is a note and not a refusal."""
    notes: list[str] = []
    with bundle.opened(path) as root:
        spec, entries = manifest.read(bundle.member(root, bundle.MANIFEST), changes)
        marked = dict.fromkeys(bundle.member(root, name) for name in spec.interpreter_files)
        files = dict.fromkeys(bundle.member(root, name) for name in spec.knowledge) | marked
        if len(files) > MAX_DOCUMENTS:
            raise ValidationError(_("A GPT holds at most 10,000 files."))
        details = {bundle.member(root, name): d for name, d in entries.file_details.items()}
        picture = bundle.member(root, spec.picture) if spec.picture else None
        if spec.stores or spec.uploads:
            notes.append(_("Its “stores” and “uploads” were left out. Add their files instead."))
        spec.picture, spec.knowledge, spec.interpreter_files = "", [], []
        spec.stores, spec.uploads = [], []
        with all_or_nothing(spec):
            for entry in entries.functions:
                spec.functions.append(_function(entry, root, owner, notes))
            if spec.action_count > MAX_ACTIONS:
                raise ValidationError(_("A GPT holds at most 2,000 operations."))
            if (faults := spec.faults()) and not unfinished:
                raise ValidationError([f"gpt.yaml: {fault}" for fault in faults])
            if picture:
                with picture.open("rb") as opened:
                    spec.picture = pictures.store(opened)
            for file in files:
                about = details.get(file, manifest.FileDetails())
                with file.open("rb") as opened:
                    name = about.name or file.name
                    pk = add_file(owner, name, File(opened), about.encoding, about.url).pk
                spec.knowledge.append(pk)
                spec.interpreter_files += [pk] if file in marked else []
            gpt = GPT.objects.create(owner=owner, draft=spec.stored())
    return gpt, [*notes, *faults, *still_needed(gpt)]


@contextmanager
def all_or_nothing(spec: Spec) -> Iterator[None]:
    """If the block fails, deletes what the spec holds. It must hold nothing of another GPT's."""
    try:
        yield
    except BaseException:
        cleanup.discard(spec.held)
        raise


def add_file(
    owner: User, name: str, file: "File[bytes]", encoding: str = "", url: str = ""
) -> Document:
    try:
        return Document.objects.add(owner, name, file, encoding, url)
    except UnreadableFile as error:
        raise ValidationError(f"{name}: {explain(error.problem, error.detail)}") from None


def still_needed(gpt: GPT) -> list[str]:
    """What a GPT that has just arrived depends on, and did not bring."""
    spec = gpt.spec
    notes = secret_removal.missing(spec)
    for function in spec.functions:
        names = {"name": function.name}
        if function.auth.kind != "none":
            notes.append(_("Enter the secret for %(name)s in the editor.") % names)
        if function.kind != "gpt":
            continue
        if other := GPT.objects.usable_by(gpt.owner_id).filter(pk=function.gpt).first():
            names["other"] = other.published.spec.name if other.published else ""
            notes.append(_("%(name)s calls the GPT “%(other)s”, with its functions.") % names)
        else:
            notes.append(_("%(name)s calls a GPT that you lack. Choose one in the editor.") % names)
    if spec.model and not Model.objects.filter(label=spec.model).exists():
        message = _("The model “%(label)s” is not set up here. Choose another in the editor.")
        notes.append(message % {"label": spec.model})
    if spec.tools:
        notes += [f"{s.label}: {s.missing}" for s in tool_catalog.of(spec) if s.on and s.missing]
    return notes


def _function(entry: manifest.FunctionEntry, root: Path, owner: User, notes: list[str]) -> Function:
    # A file must not be able to name a secret, or a sign-in, that its importer has stored.
    auth = entry.auth.model_copy(update={"secret": ""})
    if not isinstance(entry, manifest.OpenApiEntry | manifest.McpEntry):
        return entry.model_copy(update={"id": new_id("fn_"), "auth": auth})
    if entry.kind == "openapi":
        return _openapi(entry, root, notes).model_copy(update={"auth": auth})
    return _mcp(entry, owner, notes).model_copy(update={"auth": auth})


def _openapi(entry: manifest.OpenApiEntry, root: Path, notes: list[str]) -> OpenApi:
    with bundle.member(root, entry.document).open("rb") as file:
        data = file.read(document.MAX_BYTES + 1)
    try:
        source = document.text_of(data)
        read = document.read(source, entry.base_url, entry.source_url)
    except ValueError as error:
        raise ValidationError(f"{entry.document}: {error}") from None
    notes += [f"{entry.document}: {warning}" for warning in read.warnings]
    aliases = {f"{o.method} {o.path}": o.name for o in read.operations}
    chosen = _chosen(read.operations, [aliases.get(name, name) for name in entry.operations])
    return OpenApi(
        name=read.title,
        url=read.url,
        base_url=entry.base_url,
        source_url=entry.source_url,
        operations=chosen if entry.enabled else [],
        document=stored.store(source),
    )


def _mcp(entry: manifest.McpEntry, owner: User, notes: list[str]) -> McpServer:
    if entry.listed is not None:
        return McpServer(
            url=entry.url, tools=_chosen(entry.listed, entry.tools), unticked=entry.unticked
        )
    if entry.auth.kind != "none":
        notes.append(_("List the tools of %(url)s in the editor.") % {"url": entry.url})
        return McpServer(url=entry.url)
    allowed = PrivateHost.objects.open_to(owner.pk)
    try:
        tools = event_loop.submit(client.list_tools(entry.url, Credential(), allowed)).result()
    except outbound.RequestFailed as error:
        raise ValidationError(f"{entry.url}: {error}") from None
    for tool in tools:
        tool.asks &= entry.confirm
    chosen = _chosen(tools, entry.tools)
    unticked = [tool.name for tool in tools if entry.tools and tool.name not in entry.tools]
    return McpServer(url=entry.url, tools=chosen, unticked=unticked)


def _chosen(items: list[Any], names: list[str]) -> list[Any]:
    if missing := set(names) - {item.name for item in items}:
        message = _("gpt.yaml names operations or tools that are not there: %(names)s")
        raise ValidationError(message % {"names": ", ".join(sorted(missing))})
    return [item for item in items if not names or item.name in names]
