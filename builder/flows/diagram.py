"""Lays a flow out for `flows/diagram.html`: its nodes in a column, and arrows around them.

An arrow to the node below goes straight down. Any other is a jump, and runs along a vertical lane
beside the column. Choices and failures jump down the right side. Other jumps, and all loops, go
by the left.
"""

from dataclasses import dataclass
from itertools import groupby

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from builder.flows.graph import Arrow, FlowGraph
from builder.flows.nodes import ARROW_FIELDS, FlowNode, NodeOption

# In pixels.
BOX_WIDTH = 210
BOX_HEIGHT = 44
ROW_HEIGHT = 78
LANE_WIDTH = 14
# Between the boxes and the first lane on the right.
LABEL_WIDTH = 130
# Of more calls than this that stand together and lead the same way, the last are drawn as one.
MAX_LIKE_CALLS = 8

# The agent's loop, drawn as if it were a flow.
AGENT_NODES = [
    FlowNode(
        name="model",
        kind="choose",
        options=[NodeOption(name="", to="tools"), NodeOption(name="", to="answer")],
    ),
    FlowNode(name="tools", kind="call", fill=True, next="model"),
    FlowNode(name="answer", kind="reply", write=True),
]


@dataclass(frozen=True)
class NodeBox:
    """A node, and the top left corner of its box."""

    node: FlowNode
    x: int
    y: int


@dataclass(frozen=True)
class ArrowLine:
    """An arrow, with the SVG paths of its line and its head."""

    arrow: Arrow
    path: str
    head: str
    label_x: int
    label_y: int


@dataclass(frozen=True)
class Diagram:
    boxes: list[NodeBox]
    lines: list[ArrowLine]
    width: int
    height: int


def lay_out(nodes: list[FlowNode]) -> Diagram:
    """The diagram of a flow, valid or not. Arrows that lead to no node are left out."""
    nodes = _abridged(nodes)
    layout = _Layout(nodes)
    return Diagram(
        boxes=[NodeBox(node, layout.left, layout.top_of(node.name)) for node in nodes],
        lines=[layout.line(arrow) for arrow in layout.arrows],
        width=layout.width,
        height=(len(nodes) - 1) * ROW_HEIGHT + BOX_HEIGHT + 18,
    )


def _abridged(nodes: list[FlowNode]) -> list[FlowNode]:
    """The nodes, with one in place of most of a long row of like calls."""
    kept = []
    stand_ins: dict[str, str] = {}
    for (kind, then, _on_failure), group in groupby(nodes, key=_way_out):
        alike = list(group)
        if kind == "call" and then and len(alike) > MAX_LIKE_CALLS:
            hidden = alike[MAX_LIKE_CALLS - 1 :]
            name = _("%(name)s and %(count)s more") % {
                "name": Truncator(hidden[0].name).chars(10),
                "count": len(hidden) - 1,
            }
            stand_ins |= dict.fromkeys((node.name for node in hidden), name)
            alike[MAX_LIKE_CALLS - 1 :] = [hidden[0].model_copy(update={"name": name})]
        kept += alike
    return [_leading_to(stand_ins, node) for node in kept]


def _way_out(node: FlowNode) -> tuple[str, str, str]:
    return node.kind, node.next, node.on_failure


def _leading_to(stand_ins: dict[str, str], node: FlowNode) -> FlowNode:
    """A copy of a node whose arrows to hidden nodes lead to their stand-ins."""
    options = [option for option in node.options if option.to not in stand_ins]
    ends = dict.fromkeys(stand_ins[option.to] for option in node.options if option.to in stand_ins)
    changes: dict[str, object] = {
        "options": [*options, *(NodeOption(name="…", to=end) for end in ends)]
    }
    for field in ARROW_FIELDS:
        end = getattr(node, field)
        changes[field] = stand_ins.get(end, end)
    return node.model_copy(update=changes)


class _Layout:
    """Gives each node its row, and each jump its side and its lane."""

    def __init__(self, nodes: list[FlowNode]) -> None:
        self._rows = {node.name: row for row, node in enumerate(nodes)}
        self.arrows = [arrow for arrow in FlowGraph(nodes).all_arrows() if arrow.end in self._rows]
        # The shortest jumps get the innermost lanes.
        jumps = sorted(filter(self._is_jump, self.arrows), key=lambda jump: abs(self._drop(jump)))
        self._left_lanes: dict[str, int] = {}
        self._right_lanes: dict[str, int] = {}
        for jump in jumps:
            if self._goes_by_right(jump):
                self._right_lanes.setdefault(_right_lane_key(jump), len(self._right_lanes))
            else:
                # On the left, jumps to one node share a lane.
                self._left_lanes.setdefault(jump.end, len(self._left_lanes))
        # The edges of the column of boxes.
        self.left = LANE_WIDTH * (len(self._left_lanes) + 1) + 2
        self.right = self.left + BOX_WIDTH

    @property
    def width(self) -> int:
        if not self._right_lanes:
            return self.right + 20
        return self.right + LABEL_WIDTH + LANE_WIDTH * len(self._right_lanes)

    def top_of(self, name: str) -> int:
        return self._rows[name] * ROW_HEIGHT + 1

    def line(self, arrow: Arrow) -> ArrowLine:
        start_y = self.top_of(arrow.start) + BOX_HEIGHT // 2
        end_y = self.top_of(arrow.end) + BOX_HEIGHT // 2
        if not self._is_jump(arrow):
            return self._straight_line(arrow, start_y, end_y)
        if self._goes_by_right(arrow):
            return self._right_line(arrow, start_y, end_y)
        return self._left_line(arrow, start_y, end_y)

    def _drop(self, arrow: Arrow) -> int:
        """How many rows down the arrow leads; negative if it leads up."""
        return self._rows[arrow.end] - self._rows[arrow.start]

    def _is_jump(self, arrow: Arrow) -> bool:
        return self._drop(arrow) != 1 or arrow.on_failure

    def _goes_by_right(self, jump: Arrow) -> bool:
        return self._drop(jump) > 0 and bool(jump.label or jump.by_model or jump.on_failure)

    def _straight_line(self, arrow: Arrow, start_y: int, end_y: int) -> ArrowLine:
        x = self.left + BOX_WIDTH // 2
        top = start_y + BOX_HEIGHT // 2
        bottom = end_y - BOX_HEIGHT // 2 - 2
        return ArrowLine(
            arrow,
            path=f"M{x} {top}V{bottom}",
            head=f"M{x - 4} {bottom - 5}l4 5 4-5",
            label_x=x + 10,
            label_y=top + 20,
        )

    def _right_line(self, arrow: Arrow, start_y: int, end_y: int) -> ArrowLine:
        lane_x = self.right + LABEL_WIDTH + LANE_WIDTH * self._right_lanes[_right_lane_key(arrow)]
        # A failure is labelled where it starts, as a choice may end at the same node.
        label_y = start_y + 21 if arrow.on_failure else end_y - 10
        return ArrowLine(
            arrow,
            path=f"M{self.right} {start_y + 8}H{lane_x}V{end_y - 4}H{self.right + 2}",
            head=f"M{self.right + 7} {end_y - 8}l-5 4 5 4",
            label_x=self.right + 14,
            label_y=label_y,
        )

    def _left_line(self, arrow: Arrow, start_y: int, end_y: int) -> ArrowLine:
        lane_x = self.left - LANE_WIDTH * (self._left_lanes[arrow.end] + 2) + 4
        return ArrowLine(
            arrow,
            path=f"M{self.left} {start_y + 8}H{lane_x}V{end_y - 8}H{self.left - 2}",
            head=f"M{self.left - 7} {end_y - 12}l5 4-5 4",
            label_x=self.left,
            label_y=start_y + 36,
        )


def _right_lane_key(jump: Arrow) -> str:
    """Choices from one node share a lane, and so do failures that lead to one node."""
    if jump.on_failure:
        return f"{jump.end} on failure"
    return jump.start
