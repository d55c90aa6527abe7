"""The lines that stand for the editor's folded settings."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from builder.flows import labels
from builder.gpts.draft_form import EFFORTS, PATHS, model_choices
from builder.gpts.spec import Spec


def model(spec: Spec) -> str:
    if spec.architecture.kind == "code":
        return _("Not used with %(name)s") % {"name": labels.ARCHITECTURES["code"].name}
    tuning = spec.tuning
    parts = [str(dict(model_choices(spec.model))[spec.model])]
    if tuning.temperature is not None:
        parts.append(_("Temperature %(value)s") % {"value": f"{tuning.temperature:g}"})
    if tuning.reasoning_effort:
        effort = EFFORTS.get(tuning.reasoning_effort, tuning.reasoning_effort)
        parts.append(_("Reasoning effort: %(effort)s") % {"effort": effort})
    if tuning.response_format:
        parts.append(_("Answers in JSON"))
    return " · ".join([*parts, *other_settings(spec)])


def other_settings(spec: Spec) -> list[str]:
    """The names of the settings for the model that are set, and that the form has no field for."""
    names = spec.tuning.model_dump(exclude_none=True)
    return [name for name in names if f"tuning.{name}" not in PATHS.values()]


def architecture(spec: Spec) -> str:
    label = labels.ARCHITECTURES[spec.architecture.kind]
    detail = str(label.description)
    if spec.faults():
        detail = _("Its steps need fixing")
    elif spec.architecture.steps:
        detail = _("Your own steps")
    return f"{label.name} · {detail}"


def limits(spec: Spec) -> str:
    kind = spec.architecture.kind
    if kind != "agent":
        return _("Not used with %(name)s") % {"name": labels.ARCHITECTURES[kind].name}
    count = spec.architecture.max_steps
    message = ngettext(
        "Up to %(count)s step before it answers", "Up to %(count)s steps before it answers", count
    )
    return message % {"count": count}
