"""A flow as a graph: its nodes, and the arrows between them."""

from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from builder.flows.nodes import FlowNode


@dataclass(frozen=True)
class Arrow:
    """A way from one node to another, by their names."""

    start: str
    # Empty if the arrow leads to the node below, and there is none.
    end: str
    # An option's name, or a branch's "yes" or "no".
    label: str = ""
    by_model: bool = False
    # How often the arrow may be taken in a run; 0 for any number.
    times: int = 0
    on_failure: bool = False

    def is_open(self, times_taken: int) -> bool:
        """Whether a run that has taken the arrow this often may take it again."""
        return not self.times or times_taken < self.times


class VisitRange(NamedTuple):
    minimum: int
    maximum: int


class FlowGraph:
    """A flow's nodes, and the arrows that leave each, by name. A run starts at `first`."""

    def __init__(self, nodes: list[FlowNode]) -> None:
        self.nodes = {node.name: node for node in nodes}
        self.first = nodes[0].name
        self.arrows: dict[str, list[Arrow]] = {}
        for node, below in zip_longest(nodes, nodes[1:]):
            name_below = below.name if below else ""
            self.arrows[node.name] = _arrows_from(node, node.next or name_below)

    def all_arrows(self) -> list[Arrow]:
        return [arrow for arrows in self.arrows.values() for arrow in arrows]

    def after(self, name: str, unlimited_only: bool = False) -> set[str]:
        """The names of the nodes that a run can reach from this one."""
        reachable: set[str] = set()
        pending = [name]
        while pending:
            for arrow in self.arrows.get(pending.pop(), []):
                if unlimited_only and arrow.times:
                    continue
                if arrow.end not in reachable:
                    reachable.add(arrow.end)
                    pending.append(arrow.end)
        return reachable

    def longest_unlimited_path(self) -> int:
        """The most nodes that a run can visit by arrows with no limit, if those make no loop."""
        lengths: dict[str, int] = {}
        # A node reaches more nodes than any that it leads to, so those are measured before it.
        for name in sorted(self.nodes, key=lambda name: len(self.after(name, unlimited_only=True))):
            onward = [lengths.get(arrow.end, 0) for arrow in self.arrows[name] if not arrow.times]
            lengths[name] = 1 + max(onward, default=0)
        return max(lengths.values())

    def count(self, names: set[str]) -> VisitRange:
        """How many visits one run can make to these nodes. The flow must be a valid one."""

        @cache
        def visits_from(name: str, taken: tuple[Arrow, ...]) -> VisitRange:
            arrows = [arrow for arrow in self.arrows[name] if arrow.is_open(taken.count(arrow))]
            # With one option left, the model is not asked.
            is_skipped = self.nodes[name].kind == "choose" and len(arrows) == 1
            here = 1 if name in names and not is_skipped else 0
            onward = [visits_from(arrow.end, _with_taken(taken, arrow)) for arrow in arrows]
            return VisitRange(
                minimum=here + min((visits.minimum for visits in onward), default=0),
                maximum=here + max((visits.maximum for visits in onward), default=0),
            )

        return visits_from(self.first, ())


def _with_taken(taken: tuple[Arrow, ...], arrow: Arrow) -> tuple[Arrow, ...]:
    """The limited arrows taken so far, sorted so that equal states share an entry in a cache."""
    if not arrow.times:
        return taken
    return tuple(sorted((*taken, arrow), key=repr))


def _arrows_from(node: FlowNode, next_name: str) -> list[Arrow]:
    match node.kind:
        case "reply":
            return []
        case "choose":
            return [
                Arrow(node.name, option.to, label=option.name, by_model=True, times=option.times)
                for option in node.options
            ]
        case "branch":
            return [
                Arrow(node.name, node.then, label="yes", times=node.times),
                Arrow(node.name, next_name, label="no"),
            ]
    arrows = [Arrow(node.name, next_name)]
    if node.can_fail and node.on_failure:
        arrows.append(Arrow(node.name, node.on_failure, on_failure=True))
    return arrows
