"""The steps and checks that name an action, when it is renamed or removed."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from builder.flows import labels
from builder.flows.nodes import FlowNode
from builder.functions.base import ActionRename, BaseFunction
from builder.gpts.checks import Check
from builder.gpts.spec import Spec

MAX_NAMED = 5
MAX_QUESTION_LENGTH = 40


@dataclass(frozen=True)
class ActionReference:
    """One step or check that names an action."""

    # The step or the check, in words for the builder.
    user: str
    action: str
    # The parameters that it gives or expects a value for.
    arguments: list[str] = field(default_factory=list)


def users_by_function(spec: Spec) -> dict[str, str]:
    """By a function's id, the steps and checks that use it, in words. Others are left out."""
    references = list(_references(spec))
    if not references:
        return {}
    owners = _owners(spec)
    users = defaultdict(list)
    for reference in references:
        if reference.action in owners:
            users[owners[reference.action]].append(reference.user)
    return {function_id: _listed(names) for function_id, names in users.items()}


def follow(spec: Spec, before: BaseFunction, renames: list[ActionRename]) -> list[str]:
    """Gives steps and checks the new names, and says which. The spec must still hold `before`."""
    owners = _owners(spec)
    by_name = {each.old: each for each in renames if owners.get(each.old) == before.id}
    followers = [
        reference.user
        for reference in _references(spec)
        if reference.action in by_name and _is_affected(reference, by_name[reference.action])
    ]
    for _user, node in _call_steps(spec):
        rename = by_name.get(node.tool)
        if rename:
            node.tool = rename.new
            node.arguments = _with_keys(node.arguments, rename.parameters)
    for check in spec.checks:
        _follow_in_check(check, by_name)
    if not followers:
        return []
    return [_("These now use the new name: %(users)s.") % {"users": _listed(followers)}]


def broken(spec: Spec) -> dict[str, str]:
    """For each action or parameter that is named and is not there, a sentence that says by whom."""
    tools = spec.flow_tools(has_files=True)
    users = defaultdict(list)
    for reference in _references(spec):
        tool = tools.get(reference.action)
        if not tool:
            users[reference.action].append(reference.user)
            continue
        for name in reference.arguments:
            if name not in tool.parameters:
                users[f"{reference.action}: {name}"].append(reference.user)
    message = _("“%(name)s” can no longer be used, so change or remove: %(users)s.")
    return {name: message % {"name": name, "users": _listed(each)} for name, each in users.items()}


def broken_since(spec: Spec, earlier: dict[str, str]) -> list[str]:
    """The sentences of `broken` for what was whole when it gave `earlier`."""
    return [sentence for name, sentence in broken(spec).items() if name not in earlier]


def _owners(spec: Spec) -> dict[str, str]:
    """The id of the function that each name stands for. Of two with one name, the first has it."""
    built_in = spec.model_copy(update={"functions": []}).flow_tools(has_files=True)
    owners: dict[str, str] = {}
    for function in spec.functions:
        for item in function.items:
            if item.name not in built_in:
                owners.setdefault(item.name, function.id)
    return owners


def _references(spec: Spec) -> Iterator[ActionReference]:
    for user, node in _call_steps(spec):
        yield ActionReference(user, node.tool, list(node.arguments))
    for check in spec.checks:
        if not (check.calls or check.replies):
            continue
        question = Truncator(check.ask).chars(MAX_QUESTION_LENGTH)
        user = _("the check “%(question)s”") % {"question": question}
        for call in check.calls or []:
            yield ActionReference(user, call.name, list(call.arguments))
        for name in check.replies:
            yield ActionReference(user, name)


def _call_steps(spec: Spec) -> Iterator[tuple[str, FlowNode]]:
    """Each step that calls something, in the flow that runs and in those that are put aside."""
    for node in spec.architecture.steps:
        if node.kind == "call":
            yield _("the step “%(name)s”") % {"name": node.name}, node
    for kind, nodes in spec.architecture.shelved.items():
        for node in nodes:
            if node.kind == "call":
                names = {"name": node.name, "architecture": labels.ARCHITECTURES[kind].name}
                yield _("the step “%(name)s” of %(architecture)s") % names, node


def _is_affected(reference: ActionReference, rename: ActionRename) -> bool:
    if rename.old != rename.new:
        return True
    return any(rename.parameters.get(name, name) != name for name in reference.arguments)


def _follow_in_check(check: Check, renames: dict[str, ActionRename]) -> None:
    for call in check.calls or []:
        rename = renames.get(call.name)
        if rename:
            call.name = rename.new
            call.arguments = _with_keys(call.arguments, rename.parameters)
    check.replies = _with_keys(check.replies, {old: each.new for old, each in renames.items()})


def _with_keys(values: dict[str, Any], new_keys: dict[str, str]) -> dict[str, Any]:
    """The values under their new keys. One that is renamed takes the place of a leftover."""
    renamed: dict[str, Any] = {}
    for key, value in values.items():
        if key in new_keys:
            renamed[new_keys[key]] = value
        else:
            renamed.setdefault(key, value)
    return renamed


def _listed(users: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(users))
    if len(distinct) > MAX_NAMED:
        distinct = [*distinct[:MAX_NAMED], "…"]
    return ", ".join(distinct)
