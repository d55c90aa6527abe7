"""The ways in which a flow's step fails, in sentences that any visitor may read."""

from django.utils.translation import gettext as _

from builder.providers.types import ModelResponse
from runs.architectures.context import Observation
from runs.architectures.values import FlowValue


class StepFailed(Exception):
    """`value` is the step's result, for the steps on its path for failure."""

    def __init__(self, why: str, value: FlowValue) -> None:
        super().__init__(why)
        self.why, self.value = why, value

    def halt(self) -> ModelResponse:
        """The answer of a flow that has no path for this failure."""
        return ModelResponse(
            text=_("%(why)s I stopped there.") % {"why": self.why}, finish="halted"
        )


def of_call(name: str, seen: Observation) -> StepFailed:
    # A call that the person did not send again is denied too, but its first sending counts.
    if seen.unknown:
        reason = "unknown"
        sentence = _(
            "The call to “%(name)s” got no reply: it may or may not have been carried out."
        )
    elif seen.denied:
        reason = "denied"
        sentence = _("The call to “%(name)s” was not allowed, so it was not made.")
    else:
        reason = "failed"
        sentence = _("The call to “%(name)s” failed.")
    why = sentence % {"name": name}
    reply = seen.text if seen.failed else ""
    told = f"{why}\n{reply}".strip()
    return StepFailed(why, FlowValue(why, told, {"reason": reason, "reply": reply}))


def no_arguments(name: str) -> StepFailed:
    why = _("The call to “%(name)s” failed: the model gave no valid arguments.") % {"name": name}
    return StepFailed(why, FlowValue(why, fields={"reason": "failed"}))


def of_search(source: str) -> StepFailed:
    why = _("The web search failed.") if source == "web" else _("The search of the files failed.")
    return StepFailed(why, FlowValue(why))


def cut_off(step: str) -> StepFailed:
    why = _("The step “%(name)s” failed: the model's reply was cut off.") % {"name": step}
    return StepFailed(why, FlowValue(""))


def no_fields(step: str) -> StepFailed:
    why = _("The step “%(name)s” failed: the model gave no valid reply.") % {"name": step}
    return StepFailed(why, FlowValue(""))
