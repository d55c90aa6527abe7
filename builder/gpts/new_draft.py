"""What a new GPT's draft holds, and the architecture that suits a small model."""

import re

from builder.accounts.models import User
from builder.flows.nodes import Architecture, ArchitectureKind
from builder.gpts.models import GPT
from builder.gpts.spec import MAX_INSTRUCTIONS_LENGTH, Spec
from builder.lib.text import truncate_to_tokens
from builder.providers.models import Model

NAME_TOKENS = 12
CLAUSE_END = re.compile(r"[,;:!?.](?:\s|$)|[，；：！？。\n]")


def create(owner: User, sentence: str = "") -> GPT:
    """A GPT that can be tried at once, as it follows the person's own sentence."""
    spec = Spec(name=provisional_name(sentence), instructions=sentence[:MAX_INSTRUCTIONS_LENGTH])
    if Model.objects.is_small(spec.model):
        # It then reads one short prompt, and cannot forget to search.
        spec.architecture = Architecture(kind="single")
    return GPT.objects.create(owner=owner, draft=spec.stored())


def has_tools(spec: Spec) -> bool:
    return bool(spec.functions or spec.tools)


def follow_tools(spec: Spec, had_tools: bool) -> bool:
    """Makes a small model's GPT an agent with its first tool, and a single call with its last.

    Any other architecture was the builder's choice. Returns whether it changed anything.
    """
    old: ArchitectureKind = "agent" if had_tools else "single"
    new: ArchitectureKind = "agent" if has_tools(spec) else "single"
    if old == new or spec.architecture.kind != old or spec.architecture.steps:
        return False
    if not Model.objects.is_small(spec.model):
        return False
    spec.architecture = spec.architecture.switched_to(new)
    return True


def provisional_name(sentence: str) -> str:
    """A sentence's first words."""
    clause = CLAUSE_END.split(sentence.strip(), maxsplit=1)[0]
    name = truncate_to_tokens(clause, NAME_TOKENS)
    if name != clause and " " in name:
        name = name.rpartition(" ")[0]
    return name[:1].upper() + name[1:]
