from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files import File
from django.utils.translation import gettext as _

from builder import loop
from builder.accounts.models import User
from builder.functions import mcp, outbound
from builder.functions.action import Credential
from builder.functions.models import PrivateHost
from builder.functions.openapi import document, stored
from builder.functions.schema import Function, McpServer, OpenApi
from builder.gpts import bundle, cleanup, manifest, pictures
from builder.gpts.models import GPT
from builder.gpts.spec import MOST_ACTIONS, Spec
from builder.ids import new_id
from builder.knowledge.models import Document
from builder.knowledge.problems import Unreadable, explain

EXAMPLES = Path(settings.ASSETS_DIR) / "examples"


def examples() -> dict[str, Spec]:
    paths = sorted(EXAMPLES.glob(f"*/{bundle.MANIFEST}"))
    return {path.parent.name: manifest.read(path)[0] for path in paths}


def import_gpt(path: Path, owner: User) -> tuple[GPT, list[str]]:
    """A draft from a folder or a .gpt file, whose documents are still to be read, and what its
    owner should know."""
    notes: list[str] = []
    with bundle.opened(path) as root:
        spec, entries = manifest.read(bundle.member(root, bundle.MANIFEST))
        marked = [bundle.member(root, name) for name in spec.interpreter_files]
        files = list(
            dict.fromkeys([*(bundle.member(root, name) for name in spec.knowledge), *marked])
        )
        picture = bundle.member(root, spec.picture) if spec.picture else None
        spec.picture, spec.knowledge, spec.interpreter_files = "", [], []
        try:
            for entry in entries:
                spec.functions.append(_function(entry, root, notes))
            if spec.action_count > MOST_ACTIONS:
                raise ValidationError(_("A GPT holds at most 2,000 operations."))
            if faults := spec.faults():
                raise ValidationError([f"gpt.yaml: {fault}" for fault in faults])
            if picture:
                with picture.open("rb") as opened:
                    spec.picture = pictures.store(opened)
            for file in files:
                spec.knowledge.append(_add(file, owner).pk)
                spec.interpreter_files += spec.knowledge[-1:] if file in marked else []
        except ValidationError:
            cleanup.discard(spec.held)
            raise
    for function in spec.functions:
        if function.auth.kind != "none":
            notes.append(
                _("Enter the secret for %(name)s in the editor.") % {"name": function.name}
            )
    return GPT.objects.create(owner=owner, draft=spec.model_dump()), notes


def _function(entry: manifest.Entry, root: Path, notes: list[str]) -> Function:
    # A file must not be able to name a secret, or a sign-in, that its importer has stored.
    auth = entry.auth.model_copy(update={"secret": ""})
    if not isinstance(entry, manifest.OpenApiEntry | manifest.McpEntry):
        return entry.model_copy(update={"id": new_id("fn_"), "auth": auth})
    function = _openapi(entry, root, notes) if entry.kind == "openapi" else _mcp(entry, notes)
    function.auth = auth
    return function


def _openapi(entry: manifest.OpenApiEntry, root: Path, notes: list[str]) -> OpenApi:
    with bundle.member(root, entry.document).open("rb") as file:
        data = file.read(document.MOST_BYTES + 1)
    try:
        source = document.text_of(data)
        read = document.read(source, entry.base_url)
    except ValueError as error:
        raise ValidationError(f"{entry.document}: {error}") from None
    notes += [f"{entry.document}: {warning}" for warning in read.warnings]
    aliases = {f"{o.method} {o.path}": o.name for o in read.operations}
    chosen = _chosen(read.operations, [aliases.get(name, name) for name in entry.operations])
    fields = {"name": read.title, "url": read.url, "base_url": entry.base_url}
    return OpenApi(document=stored.store(source), operations=chosen, **fields)


def _mcp(entry: manifest.McpEntry, notes: list[str]) -> McpServer:
    if entry.auth.kind != "none":
        notes.append(_("List the tools of %(url)s in the editor.") % {"url": entry.url})
        return McpServer(url=entry.url)
    try:
        tools = loop.submit(
            mcp.list_tools(entry.url, Credential(), PrivateHost.objects.allowed())
        ).result()
    except outbound.Failure as error:
        raise ValidationError(f"{entry.url}: {error}") from None
    for tool in tools:
        tool.asks &= entry.confirm
    return McpServer(url=entry.url, tools=_chosen(tools, entry.tools))


def _chosen(items: list[Any], names: list[str]) -> list[Any]:
    if missing := set(names) - {item.name for item in items}:
        message = _("gpt.yaml names operations or tools that are not there: %(names)s")
        raise ValidationError(message % {"names": ", ".join(sorted(missing))})
    return [item for item in items if not names or item.name in names]


def _add(path: Path, owner: User) -> Document:
    try:
        with path.open("rb") as file:
            return Document.objects.add(owner, path.name, File(file))
    except Unreadable as error:
        raise ValidationError(f"{path.name}: {explain(error.problem, error.detail)}") from None
