"""read_draft and edit_draft: how the Create tab looks at a draft, and changes it."""

import json
from functools import partial
from typing import Any

import pydantic
from django.db.models import QuerySet
from django.utils.functional import lazy
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from builder.accounts.models import Asker, digest
from builder.flows.nodes import ARCHITECTURE_KINDS
from builder.gpts import new_draft, searchable, tool_availability, tool_catalog
from builder.gpts.diff import SECTION_LABELS
from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.knowledge import overview
from builder.knowledge.models import Content, Document, Member
from builder.lib.text import tokens, truncate_to_tokens
from builder.providers.models import Model
from builder.providers.types import ToolDefinition
from runs.tools.base import (
    ConversationHistory,
    SourceData,
    Tool,
    ToolContext,
    ToolResult,
    blocking,
    define_tool,
)
from runs.tools.builtin.knowledge import after_reading
from runs.tools.cards import Card, CardBody, ShownCall

READ = "read_draft"
EDIT = "edit_draft"
# The fields of a spec that the Create tab can change.
FIELDS = ("name", "description", "instructions", "starters", "tools", "architecture", "checks")
# Longer instructions are not shown whole, so they can only be added to.
MAX_INSTRUCTION_TOKENS = 16_000
TEXT = {"type": "string"}
ARGUMENTS = {
    "name": TEXT,
    "description": TEXT,
    "instructions": TEXT,
    "add_instructions": TEXT,
    "starters": {"type": "array", "items": TEXT},
    "tools": {"type": "array", "items": TEXT | {"enum": list(tool_catalog.SWITCHES)}},
    "architecture": TEXT | {"enum": list(ARCHITECTURE_KINDS)},
    # They are added to the draft's.
    "checks": {"type": "array"},
}


class DraftReading(ToolResult):
    """A draft as a model is shown it. The text is its fields, and the sources are its files."""

    # Whether the draft is still only the person's sentence, or empty.
    is_new: bool
    is_model_small: bool
    shows_all_instructions: bool
    # The switches that work on this server.
    available_tools: list[str]
    document_ids: list[str]
    unreadable_names: list[str]
    starters: list[str]
    # A hash of each field that may be changed. One that differs later was changed by a person.
    fingerprints: dict[str, str]


class DraftResult(ToolResult):
    # The fields of the draft that the call changed, as they were and as they became.
    before: dict[str, Any] = {}
    after: dict[str, Any] = {}
    # The fields that it left alone, because a person has written them.
    kept: list[str] = []


def tools(context: ToolContext) -> list[Tool]:
    conversation = context.conversation
    if not (conversation.is_in_create_tab and context.gpt_id):
        return []
    gpt = GPT.objects.get(pk=context.gpt_id)
    shown_ids = gpt.spec.knowledge[: overview.FULL.max_files]
    read = after_reading(shown_ids, partial(_read, context.gpt_id, context.asker, conversation))
    schema = {"type": "object", "properties": ARGUMENTS}
    edit_definition = ToolDefinition(name=EDIT, description="Change the draft.", parameters=schema)
    return [
        Tool(define_tool(READ, "Read the draft, and what its files are about."), read),
        Tool(edit_definition, blocking(partial(_edit, context.gpt_id, conversation))),
    ]


def undo(gpt: GPT, result: DraftResult) -> bool:
    """Takes a change back, unless one of its fields has changed again since."""
    with gpt.editing() as spec:
        if spec.model_dump(include=set(result.after)) != result.after:
            return False
        _set(spec, result.before)
    return True


def _read(gpt_id: str, asker: Asker, conversation: ConversationHistory) -> DraftReading:
    gpt = GPT.objects.get(pk=gpt_id)
    draft = gpt.spec
    model = Model.objects.resolve(draft.model)
    room = min(model.context_size // 8, MAX_INSTRUCTION_TOKENS)
    sentence = conversation.questions()[0]
    is_new = _is_new(draft, sentence) and not conversation.has_used(EDIT)
    open_fields = _unwritten_fields(draft, sentence) if is_new else list(FIELDS)
    state = draft.model_dump(include=set(FIELDS)) | {
        "instructions": truncate_to_tokens(draft.instructions, room),
        "architecture": draft.architecture.kind,
        "checks": [check.ask for check in draft.checks[:20]],
        "actions": [function.name for function in draft.functions[:50]],
    }
    documents = Document.objects.filter(pk__in=draft.knowledge)
    detail = overview.BRIEF if model.is_small else overview.FULL
    overviews = overview.of_files(_to_describe(gpt, asker, detail.max_files), detail)
    unreadable = documents.filter(content__status=Content.Status.FAILED)
    switches = tool_availability.switch_states(draft)
    return DraftReading(
        text=json.dumps(state, ensure_ascii=False),
        sources=[
            SourceData(document=pk, text=text, citable=False) for pk, text in overviews.items()
        ],
        is_new=is_new,
        is_model_small=model.is_small,
        shows_all_instructions=tokens(draft.instructions) <= room,
        available_tools=[switch.name for switch in switches if switch.on or not switch.missing],
        document_ids=list(overviews),
        unreadable_names=list(unreadable.values_list("name", flat=True)[:5]),
        starters=draft.starters,
        fingerprints={name: _fingerprint(draft, name) for name in open_fields},
    )


def _to_describe(gpt: GPT, asker: Asker, count: int) -> QuerySet[Document]:
    """The draft's own files and, where that leaves room, the first of its collections'."""
    ids = gpt.spec.knowledge
    answering = searchable.collections(gpt.spec, gpt.owner_id, asker)
    if answering and len(ids) < count:
        members = Member.objects.filter(collection__in=answering, cancelled=False)
        readable = members.exclude(document__content__passage_count=0).order_by("pk")
        ids = [*ids, *readable.values_list("document", flat=True)[: count - len(ids)]]
    return Document.objects.filter(pk__in=ids)


def _is_new(draft: Spec, sentence: str) -> bool:
    if draft.instructions in ("", sentence):
        return True
    return draft.name == new_draft.provisional_name(sentence)


def _unwritten_fields(draft: Spec, sentence: str) -> list[str]:
    """The fields of a new draft in which nobody has typed."""
    seed = {"name": new_draft.provisional_name(sentence), "instructions": sentence}
    names = ["checks"]
    if draft.architecture.kind in ("agent", "single") and not draft.architecture.steps:
        names.append("architecture")
    for name in ("name", "description", "instructions", "starters", "tools"):
        value = getattr(draft, name)
        if not value or value == seed.get(name):
            names.append(name)
    return names


def _fingerprint(spec: Spec, name: str) -> str:
    if name == "checks":
        # They are only added to, so nobody's change can be lost.
        return ""
    return digest(spec.model_dump_json(include={name}))


def _edit(gpt_id: str, conversation: ConversationHistory, /, **changes: Any) -> DraftResult:
    fingerprints = conversation.results(DraftReading, READ)[0].fingerprints
    addition = changes.pop("add_instructions", "")
    gpt = GPT.objects.get(pk=gpt_id)
    with gpt.editing() as spec:
        kept = [name for name in changes if fingerprints.get(name) != _fingerprint(spec, name)]
        fields = {name: value for name, value in changes.items() if name not in kept}
        instructions = fields.get("instructions", spec.instructions)
        if addition not in instructions:
            fields["instructions"] = f"{instructions}\n{addition}".strip()
        if "architecture" in fields:
            switched = spec.architecture.switched_to(fields["architecture"])
            fields["architecture"] = switched.model_dump()
        if "checks" in fields:
            asked = {check.ask for check in spec.checks}
            added = [check for check in fields["checks"] if check["ask"] not in asked]
            fields["checks"] = [*spec.checks, *added]
        before = spec.model_dump(include=set(fields))
        try:
            _set(spec, fields)
        except pydantic.ValidationError as error:
            fault = error.errors()[0]
            return DraftResult(text=f"{fault['loc'][0]}: {fault['msg']}", failed=True)
        after = spec.model_dump(include=set(fields))
    changed = [name for name in after if after[name] != before[name]]
    return DraftResult(
        text="Saved.",
        before={name: before[name] for name in changed},
        after={name: after[name] for name in changed},
        kept=kept,
    )


def _set(spec: Spec, fields: dict[str, Any]) -> None:
    changed = Spec.model_validate(fields)
    for name in fields:
        setattr(spec, name, getattr(changed, name))


def labels_of(fields: list[str]) -> str:
    """These fields of a spec, as the editor calls them."""
    return _(", ").join(str(SECTION_LABELS[name]) for name in FIELDS if name in fields)


def _card_body(call: ShownCall) -> CardBody:
    changed = list(call.output.get("after", []))
    return CardBody("chat/steps/draft.html", values={"changed": lazy(labels_of, str)(changed)})


CARDS = {
    READ: Card("file", gettext_lazy("Read the draft and its files")),
    EDIT: Card("pencil", gettext_lazy("Edit the draft"), body=_card_body),
}
