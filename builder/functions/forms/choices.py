"""Carries a builder's ticks over to a newer list of operations or tools, and says what changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from pydantic import BaseModel

from builder.functions import fixed_values

MAX_NAMED = 20
# The effects of an action that is known only to change nothing, or not to be.
READS = "reads"
WRITES = "writes"


class ListedAction(BaseModel):
    """One of the actions that a document or a server lists, for the builder to tick."""

    name: str
    description: str

    if TYPE_CHECKING:

        @property
        def parameters(self) -> dict[str, Any]: ...

    @property
    def effect(self) -> str:
        """A word for what the action does, which the dialog posts back with the ticks."""
        raise NotImplementedError

    @property
    def asks_first(self) -> bool:
        """Whether its Ask first box is ticked."""
        raise NotImplementedError

    @property
    def identity(self) -> str:
        """What tells this action from the others if it is renamed. Empty if nothing does."""
        return ""

    def schema_of(self, name: str) -> Any:
        """The schema of the parameter that a fixed value of this name is for, or else None."""
        return fixed_values.declared_in(self.parameters).get(name)

    def fixed_arguments(self, fixed: dict[str, Any]) -> dict[str, Any]:
        """The arguments that a function's fixed values give this action."""
        return {name: value for name, value in fixed.items() if self.schema_of(name) is not None}

    def without(self, fixed: dict[str, Any]) -> Self:
        """This action as the model gets it, without the parameters that are fixed."""
        if not fixed:
            return self
        parameters = fixed_values.without(self.parameters, self.fixed_arguments(fixed))
        return self.model_copy(update={"parameters": parameters})

    def is_same_action(self, earlier_effect: str) -> bool:
        """Whether this is the action that was listed earlier under its name, with that effect."""
        return True

    def following(self, decision: "Decision") -> Self:
        """This action, with what the builder set for it earlier."""
        return self

    def substance(self) -> dict[str, Any]:
        """The fields whose change is reported: not those that the builder sets."""
        return self.model_dump(exclude={"name", "asks"})


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What the builder chose for an operation or a tool, and what it did at the time."""

    ticked: bool
    # Empty where that is not known.
    effect: str = ""
    asks: bool | None = None
    # As it was saved. Only what is ticked is saved.
    item: ListedAction | None = None

    @classmethod
    def to_use(cls, item: ListedAction) -> "Decision":
        return cls(ticked=True, effect=item.effect, asks=item.asks_first, item=item)

    def is_about(self, item: ListedAction) -> bool:
        return not self.effect or item.is_same_action(self.effect)

    def is_outgrown_by(self, item: ListedAction) -> bool:
        """Whether the decision was made for a tool that only read, and this one does more."""
        return self.effect == READS and item.effect == WRITES


@dataclass(frozen=True, kw_only=True)
class ActionChoice:
    """One row of the list."""

    item: ListedAction
    ticked: bool
    is_new: bool = False
    is_changed: bool = False
    stopped_only_reading: bool = False
    # Its name when it was saved, if it has another now.
    old_name: str = ""


def check_fixed_are_taken(fixed: dict[str, Any], ticked: Sequence[ListedAction]) -> None:
    """Raises a ValidationError for a fixed value that no action would send.

    With a mistyped name, the model would decide the value that the builder meant to fix.
    """
    unused = [name for name in fixed if all(item.schema_of(name) is None for item in ticked)]
    if ticked and unused:
        message = _("No ticked operation or tool has a parameter for the fixed value: %(names)s")
        raise ValidationError(message % {"names": ", ".join(unused)})


def new_names(before: Sequence[ListedAction], after: Sequence[ListedAction]) -> dict[str, str]:
    """The new name of each action that was renamed, where only one action can be meant."""
    gone = _names_by_identity(before, but_not=after)
    added = _names_by_identity(after, but_not=before)
    return {
        names[0]: added[identity][0]
        for identity, names in gone.items()
        if identity and len(names) == len(added[identity]) == 1
    }


def _names_by_identity(
    items: Sequence[ListedAction], but_not: Sequence[ListedAction]
) -> defaultdict[str, list[str]]:
    excluded = {item.name for item in but_not}
    names = defaultdict(list)
    for item in items:
        if item.name not in excluded:
            names[item.identity].append(item.name)
    return names


def choose(item: ListedAction, latest: Decision | None, original: Decision | None) -> ActionChoice:
    """The row for an item. It follows the latest decision, and is compared with the original."""
    ticked = False
    if original:
        item = item.following(original)
    if latest:
        item = item.following(latest)
        ticked = latest.ticked and latest.is_about(item)
    if not (original and original.is_about(item)):
        return ActionChoice(item=item, ticked=ticked, is_new=True)
    old_name = ""
    if original.item and original.item.name != item.name:
        old_name = original.item.name
    return ActionChoice(
        item=item,
        ticked=ticked,
        old_name=old_name,
        is_changed=original.item is not None and original.item.substance() != item.substance(),
        stopped_only_reading=original.is_outgrown_by(item),
    )


def describe_changes(
    choices: list[ActionChoice], original: dict[str, Decision], is_complete: bool
) -> Iterator[str]:
    """What changed, a sentence for each sort. `is_complete` says that `original` lacks no name."""
    writing = []
    new = []
    changed = []
    for choice in choices:
        if choice.stopped_only_reading:
            writing.append(choice.item.name)
        elif choice.is_changed:
            changed.append(choice.item.name)
        elif choice.is_new and not choice.ticked:
            new.append(choice.item.name)
    renamed = [f"{each.old_name} → {each.item.name}" for each in choices if each.old_name]
    listed = {choice.item.name for choice in choices}
    new_message = _("New, and not ticked: %(names)s")
    if not is_complete:
        new_message = _("New or left out earlier, and not ticked: %(names)s")
    groups = {
        _("No longer read-only: %(names)s"): writing,
        new_message: new,
        _("Renamed: %(names)s"): renamed,
        _("Changed: %(names)s"): changed,
        _("No longer there: %(names)s"): [name for name in original if name not in listed],
    }
    for message, names in groups.items():
        if len(names) > MAX_NAMED:
            names = [*names[:MAX_NAMED], "…"]
        if names:
            yield message % {"names": ", ".join(names)}
