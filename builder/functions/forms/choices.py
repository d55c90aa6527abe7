"""Carries a builder's ticks over to a newer list of operations or tools, and says what changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from django.utils.translation import gettext as _
from pydantic import BaseModel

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
    def chosen_to_ask(self) -> bool | None:
        """Whether the builder has ticked Ask first. None where there is no such box."""
        return None

    def is_same_action(self, earlier_effect: str) -> bool:
        """Whether this is the action that was listed earlier under its name, with that effect."""
        return True

    def following(self, decision: "Decision") -> Self:
        """This action, with what the builder set for it earlier."""
        return self

    def substance(self) -> dict[str, Any]:
        """The fields whose change is reported: not those that the builder sets."""
        return self.model_dump()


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
        return cls(ticked=True, effect=item.effect, asks=item.chosen_to_ask, item=item)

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


def choose(item: ListedAction, latest: Decision | None, original: Decision | None) -> ActionChoice:
    """The row for an item. It follows the latest decision, and is compared with the original."""
    ticked = False
    if latest:
        item = item.following(latest)
        ticked = latest.ticked and latest.is_about(item)
    if not (original and original.is_about(item)):
        return ActionChoice(item=item, ticked=ticked, is_new=True)
    return ActionChoice(
        item=item,
        ticked=ticked,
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
    listed = {choice.item.name for choice in choices}
    new_message = _("New, and not ticked: %(names)s")
    if not is_complete:
        new_message = _("New or left out earlier, and not ticked: %(names)s")
    groups = {
        _("No longer read-only: %(names)s"): writing,
        new_message: new,
        _("Changed: %(names)s"): changed,
        _("No longer there: %(names)s"): [name for name in original if name not in listed],
    }
    for message, names in groups.items():
        if len(names) > MAX_NAMED:
            names = [*names[:MAX_NAMED], "…"]
        if names:
            yield message % {"names": ", ".join(names)}
