"""The arrows between a flow's steps."""

from dataclasses import dataclass
from functools import cache

from builder.flows.nodes import FlowNode


@dataclass(frozen=True)
class Arrow:
    start: str
    # Empty where there is no step below.
    end: str
    label: str = ""
    by_model: bool = False
    times: int = 0
    on_failure: bool = False


class FlowGraph:
    def __init__(self, steps: list[FlowNode]) -> None:
        self.steps = {step.name: step for step in steps}
        self.first = steps[0].name
        below = [*(step.name for step in steps[1:]), ""]
        self.arrows = {
            s.name: _arrows(s, s.next or name) for s, name in zip(steps, below, strict=True)
        }

    def after(self, name: str, unlimited_only: bool = False) -> set[str]:
        """The steps that can come after this one."""
        found: set[str] = set()
        todo = [name]
        while todo:
            for arrow in self.arrows.get(todo.pop(), []):
                if arrow.end not in found and not (unlimited_only and arrow.times):
                    found.add(arrow.end)
                    todo.append(arrow.end)
        return found

    def count(self, counted: set[str]) -> tuple[int, int]:
        """The fewest and the most of these steps in one run. The graph must be a valid one."""

        @cache
        def onward(name: str, taken: tuple[Arrow, ...]) -> tuple[int, int]:
            open_ = [a for a in self.arrows[name] if not a.times or taken.count(a) < a.times]
            rests = [
                onward(a.end, tuple(sorted((*taken, a), key=repr)) if a.times else taken)
                for a in open_
            ] or [(0, 0)]
            # With one option left, the model is not asked.
            own = name in counted and not (self.steps[name].kind == "choose" and len(open_) == 1)
            return own + min(low for low, _ in rests), own + max(high for _, high in rests)

        return onward(self.first, ())


def _arrows(step: FlowNode, following: str) -> list[Arrow]:
    match step.kind:
        case "reply":
            return []
        case "choose":
            return [Arrow(step.name, o.to, o.name, True, o.times) for o in step.options]
        case "branch":
            return [
                Arrow(step.name, step.then, "yes", times=step.times),
                Arrow(step.name, following, "no"),
            ]
    arrows = [Arrow(step.name, following)]
    if step.can_fail and step.on_failure:
        arrows.append(Arrow(step.name, step.on_failure, on_failure=True))
    return arrows
