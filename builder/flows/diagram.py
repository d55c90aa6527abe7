"""Lays a flow out for `flows/diagram.html`: its steps in a column, and arrows around them."""

from dataclasses import dataclass

from builder.flows.graph import Arrow, FlowGraph
from builder.flows.nodes import FlowNode, NodeOption

WIDTH, HEIGHT, PITCH, LANE = 210, 44, 78, 14
LABEL_ROOM = 130

# The agent's loop, as if it were steps.
AGENT = [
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
    step: FlowNode
    x: int
    y: int


@dataclass(frozen=True)
class ArrowLine:
    arrow: Arrow
    path: str
    head: str
    x: int
    y: int


@dataclass(frozen=True)
class Diagram:
    boxes: list[NodeBox]
    lines: list[ArrowLine]
    width: int
    height: int


def lay_out(steps: list[FlowNode]) -> Diagram:
    """Choices and failures jump down the right side. Other jumps, and all loops, go by the left."""
    rows = {step.name: number for number, step in enumerate(steps)}
    arrows = [a for arrows in FlowGraph(steps).arrows.values() for a in arrows if a.end in rows]
    jumps = sorted(
        (a for a in arrows if rows[a.end] != rows[a.start] + 1 or a.on_failure),
        key=lambda a: abs(rows[a.end] - rows[a.start]),
    )
    downward = [a for a in jumps if rows[a.end] > rows[a.start]]
    on_right = [a for a in downward if a.label or a.by_model or a.on_failure]
    # Arrows that share a start, or an end, share a lane.
    right_lanes = list(dict.fromkeys(map(_right_lane, on_right)))
    left_lanes = list(dict.fromkeys(a.end for a in jumps if a not in on_right))
    left = LANE * (len(left_lanes) + 1) + 2
    right, middle = left + WIDTH, left + WIDTH // 2
    lines = []
    for arrow in arrows:
        start, end = (rows[name] * PITCH + HEIGHT // 2 + 1 for name in (arrow.start, arrow.end))
        if arrow in on_right:
            lane = right + LABEL_ROOM + LANE * right_lanes.index(_right_lane(arrow))
            # A failure is labelled where it starts, as a choice may end at the same step.
            label_y = start + 21 if arrow.on_failure else end - 10
            lines.append(
                ArrowLine(
                    arrow,
                    f"M{right} {start + 8}H{lane}V{end - 4}H{right + 2}",
                    f"M{right + 7} {end - 8}l-5 4 5 4",
                    right + 14,
                    label_y,
                )
            )
        elif arrow in jumps:
            lane = left - LANE * (left_lanes.index(arrow.end) + 2) + 4
            lines.append(
                ArrowLine(
                    arrow,
                    f"M{left} {start + 8}H{lane}V{end - 8}H{left - 2}",
                    f"M{left - 7} {end - 12}l5 4-5 4",
                    left,
                    start + 36,
                )
            )
        else:
            top, bottom = start + HEIGHT // 2, end - HEIGHT // 2 - 2
            lines.append(
                ArrowLine(
                    arrow,
                    f"M{middle} {top}V{bottom}",
                    f"M{middle - 4} {bottom - 5}l4 5 4-5",
                    middle + 10,
                    top + 20,
                )
            )
    width = right + (LABEL_ROOM + LANE * len(right_lanes) if on_right else 20)
    boxes = [NodeBox(step, left, rows[step.name] * PITCH + 1) for step in steps]
    return Diagram(boxes, lines, width, (len(steps) - 1) * PITCH + HEIGHT + 18)


def _right_lane(arrow: Arrow) -> str:
    return arrow.end + " on failure" if arrow.on_failure else arrow.start
