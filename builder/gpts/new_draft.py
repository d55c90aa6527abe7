"""What a new GPT's draft holds before any model has worked on it, and when that must go."""

import re

from builder.accounts.models import User
from builder.flows.nodes import Architecture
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


def allow_first_tool(spec: Spec) -> bool:
    """Makes a small model's single call an agent, once it has a first action or capability.

    Call it when one was added. It returns whether it changed the architecture.
    """
    architecture = spec.architecture
    is_as_created = architecture.kind == "single" and not architecture.steps
    is_first = len(spec.functions) + len(spec.tools) == 1
    if not (is_as_created and is_first and Model.objects.is_small(spec.model)):
        return False
    spec.architecture = architecture.switched_to("agent")
    return True


def provisional_name(sentence: str) -> str:
    """A sentence's first words."""
    clause = CLAUSE_END.split(sentence.strip(), maxsplit=1)[0]
    name = truncate_to_tokens(clause, NAME_TOKENS)
    if name != clause and " " in name:
        name = name.rpartition(" ")[0]
    return name[:1].upper() + name[1:]
