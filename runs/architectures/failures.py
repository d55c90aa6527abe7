"""The ways in which a flow's node fails, in sentences that any visitor may read."""

from django.utils.translation import gettext as _

from builder.flows.nodes import SearchSource
from builder.providers.types import HALTED, ModelResponse
from runs.architectures.context import Observation
from runs.architectures.values import FlowValue


class NodeFailed(Exception):
    """A node failed. `value` is its result, for the nodes on its path for failure."""

    def __init__(self, why: str, value: FlowValue) -> None:
        super().__init__(why)
        self.error_message = why
        self.value = value

    def halt(self) -> ModelResponse:
        """The answer of a flow that has no path for this failure."""
        text = _("%(why)s I stopped there.") % {"why": self.error_message}
        return ModelResponse(text=text, finish=HALTED)


def of_call(name: str, observation: Observation) -> NodeFailed:
    """The failure of a call that was denied, got an error or got no reply."""
    # A call that the person did not send again is denied too, but its first sending counts.
    if observation.unknown:
        reason = "unknown"
        sentence = _(
            "The call to “%(name)s” got no reply: it may or may not have been carried out."
        )
    elif observation.denied:
        reason = "denied"
        sentence = _("The call to “%(name)s” was not allowed, so it was not made.")
    else:
        reason = "failed"
        sentence = _("The call to “%(name)s” failed.")
    why = sentence % {"name": name}
    reply = observation.text if observation.failed else ""
    value = FlowValue(
        plain=why,
        for_model=f"{why}\n{reply}".strip(),
        fields={"reason": reason, "reply": reply},
    )
    return NodeFailed(why, value)


def no_arguments(name: str) -> NodeFailed:
    why = _("The call to “%(name)s” failed: the model gave no valid arguments.") % {"name": name}
    return NodeFailed(why, FlowValue(why, fields={"reason": "failed"}))


def of_search(source: SearchSource) -> NodeFailed:
    why = _("The web search failed.") if source == "web" else _("The search of the files failed.")
    return NodeFailed(why, FlowValue(why))


def cut_off(node_name: str) -> NodeFailed:
    why = _("The step “%(name)s” failed: the model's reply was cut off.") % {"name": node_name}
    return NodeFailed(why, FlowValue(""))


def no_fields(node_name: str) -> NodeFailed:
    why = _("The step “%(name)s” failed: the model gave no valid reply.") % {"name": node_name}
    return NodeFailed(why, FlowValue(""))
