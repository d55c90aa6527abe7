"""Carries a builder's ticks over to a newer list of operations or tools, and says what changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from builder.functions.schema import McpTool, Operation

ListedAction = Operation | McpTool

MAX_NAMED = 20


@dataclass(frozen=True)
class Decision:
    """What the builder chose for an operation or a tool, and what it did at the time."""

    ticked: bool
    # As `effect` gives it; empty where that is not known.
    effect: str = ""
    asks: bool | None = None
    # As it was saved. Only what is ticked is.
    item: ListedAction | None = None

    @classmethod
    def to_use(cls, item: ListedAction) -> "Decision":
        return cls(True, effect(item), getattr(item, "asks", None), item)

    def is_about(self, item: ListedAction) -> bool:
        """Whether it holds for this item. An operation with another method is another one."""
        return isinstance(item, McpTool) or self.effect in ("", item.method)

    def is_outgrown_by(self, item: ListedAction) -> bool:
        """Whether it was made for a tool that only read, and this one does more."""
        return (self.effect, effect(item)) == ("reads", "writes")


@dataclass(frozen=True)
class ActionChoice:
    """One row of the list."""

    item: Any
    ticked: bool
    is_new: bool = False
    is_changed: bool = False
    stopped_only_reading: bool = False

    @property
    def effect(self) -> str:
        return effect(self.item)


def effect(item: ListedAction) -> str:
    if isinstance(item, Operation):
        return item.method
    return "reads" if item.read_only else "writes"


def choose(item: ListedAction, latest: Decision | None, original: Decision | None) -> ActionChoice:
    """The row for an item. It follows the latest decision, and is compared with the original."""
    if isinstance(item, McpTool) and latest and latest.asks is not None:
        item = item.model_copy(update={"asks": latest.asks or latest.is_outgrown_by(item)})
    ticked = bool(latest and latest.ticked and latest.is_about(item))
    if not (original and original.is_about(item)):
        return ActionChoice(item, ticked, is_new=True)
    is_changed = original.item is not None and _substance(original.item) != _substance(item)
    return ActionChoice(item, ticked, False, is_changed, original.is_outgrown_by(item))


def changes(
    choices: list[ActionChoice], original: dict[str, Decision], is_whole: bool
) -> Iterator[str]:
    """What changed, a sentence for each kind. `is_whole` says that `original` lacks no name."""
    new = _("New, and not ticked: %(names)s")
    if not is_whole:
        new = _("New or left out earlier, and not ticked: %(names)s")
    listed = {choice.item.name for choice in choices}
    groups = {
        _("No longer read-only: %(names)s"): [
            c.item.name for c in choices if c.stopped_only_reading
        ],
        new: [c.item.name for c in choices if c.is_new and not c.ticked],
        _("Changed: %(names)s"): [
            c.item.name for c in choices if c.is_changed and not c.stopped_only_reading
        ],
        _("No longer there: %(names)s"): [name for name in original if name not in listed],
    }
    for message, names in groups.items():
        if len(names) > MAX_NAMED:
            names = [*names[:MAX_NAMED], "…"]
        if names:
            yield message % {"names": ", ".join(names)}


def _substance(item: ListedAction) -> dict[str, Any]:
    """An item without what the builder sets: Ask first, and the server."""
    return item.model_dump(exclude={"asks", "url"})
