"""The changes to a draft that the editor makes outside its main form.

Files are added and removed in `editions`.
"""

import hashlib
from typing import IO

from builder.flows.nodes import FlowNode
from builder.gpts import cleanup, pictures
from builder.gpts.models import GPT, Version
from builder.gpts.spec import Spec


class StaleFlow(Exception):
    """The draft's architecture has changed since the flow's form was opened."""


class InvalidFlow(Exception):
    """A flow breaks the rules of `builder.flows.rules`."""

    def __init__(self, faults: list[str]) -> None:
        super().__init__(*faults)
        self.faults = faults


def set_picture(gpt: GPT, upload: IO[bytes] | None) -> None:
    """Replaces the draft's picture, or removes it. Raises ValidationError."""
    name = pictures.store(upload) if upload else ""
    with gpt.editing() as spec:
        old_name = spec.picture
        spec.picture = name
    cleanup.release(gpt, [old_name])


def set_interpreter_file(gpt: GPT, document_id: str, is_on: bool) -> None:
    """Gives one of the draft's files to the code interpreter, or takes it back."""
    with gpt.editing() as spec:
        spec.interpreter_files = _ticked(spec, spec.interpreter_files, document_id, is_on)


def set_table_file(gpt: GPT, document_id: str, is_on: bool) -> None:
    """Lets everyone who uses the GPT have one of the draft's spreadsheets queried, or ends that."""
    with gpt.editing() as spec:
        spec.table_files = _ticked(spec, spec.table_files, document_id, is_on)


def _ticked(spec: Spec, ticked_ids: list[str], document_id: str, is_on: bool) -> list[str]:
    """The draft's files that have a tick, once this one's is set or cleared."""
    ids = set(ticked_ids)
    if is_on:
        ids.add(document_id)
    else:
        ids.discard(document_id)
    return [pk for pk in spec.knowledge if pk in ids]


def files_fingerprint(spec: Spec) -> str:
    """A hash by which an open editor learns that its list of files is out of date."""
    fields = {"knowledge", "interpreter_files", "table_files", "stores"}
    return _hash(spec.model_dump_json(include=fields))


def functions_fingerprint(spec: Spec) -> str:
    """A hash by which an open editor learns that its list of functions is out of date."""
    return _hash(spec.model_dump_json(include={"functions"}))


def flow_fingerprint(spec: Spec) -> str:
    """A hash of the spec's flow, which its form sends back to show what it was opened on."""
    return _hash(spec.architecture.model_dump_json(include={"kind", "steps"}))


def set_flow(gpt: GPT, nodes: list[FlowNode], fingerprint: str) -> None:
    """Saves the builder's own flow; with no nodes, the default flow runs again.

    Raises StaleFlow or InvalidFlow.
    """
    with gpt.editing() as spec:
        if fingerprint != flow_fingerprint(spec):
            raise StaleFlow
        faults = spec.faults_in(nodes)
        if faults:
            raise InvalidFlow(faults)
        spec.architecture.steps = nodes


def restore(gpt: GPT, version: Version) -> None:
    """Replaces the draft with a version. What is published stays until the draft is published."""
    with gpt.editing() as spec:
        old_ids = spec.stored_names | set(spec.stores)
        for field in Spec.model_fields:
            setattr(spec, field, getattr(version.spec, field))
    cleanup.release(gpt, old_ids)


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
