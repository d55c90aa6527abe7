"""Reads gpt.yaml into a spec whose knowledge and picture are still paths."""

from pathlib import Path
from typing import Any

import pydantic
import yaml
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.gpts.spec import Spec
from builder.knowledge.parts import File
from builder.knowledge.problems import Unreadable
from builder.knowledge.readers.plain import decode

FORMAT = 1
MOST_BYTES = 4 * 2**20
MOST_VALUES = 200_000
DEEPEST = 50


class Loader(yaml.SafeLoader):
    """Reads as JSON would: `no` and `2026-01-31` are text, where YAML 1.1 has other ideas."""


def _text(loader: Loader, node: yaml.ScalarNode) -> str:
    return str(node.value)


def _truth(loader: Loader, node: yaml.ScalarNode) -> bool | str:
    return {"true": True, "false": False}.get(node.value.lower(), _text(loader, node))


Loader.add_constructor("tag:yaml.org,2002:bool", _truth)
Loader.add_constructor("tag:yaml.org,2002:timestamp", _text)


def read(path: Path) -> Spec:
    fields = {key: value for key, value in _load(path).items() if value is not None}
    if str(fields.pop("format", "")) != str(FORMAT):
        raise ValidationError(_("gpt.yaml must say “format: 1”, the format this version reads."))
    if not fields.get("name"):
        raise ValidationError(_("gpt.yaml must give a name."))
    _refuse_what_cannot_run(fields)
    try:
        spec = Spec.model_validate(fields)
    except pydantic.ValidationError as error:
        places = [(".".join(map(str, e["loc"])), e["msg"]) for e in error.errors()[:20]]
        raise ValidationError([f"gpt.yaml, {place}: {why}" for place, why in places]) from None
    if len({function.name for function in spec.functions}) < len(spec.functions):
        raise ValidationError(_("Two functions in gpt.yaml have the same name."))
    return spec


def _refuse_what_cannot_run(fields: dict[str, Any]) -> None:
    wanted = fields.pop("tools", [])
    wanted = list(wanted) if isinstance(wanted, list) else [wanted]
    if isinstance(functions := fields.get("functions"), list):
        kinds = [f.get("kind", "http") for f in functions if isinstance(f, dict)]
        wanted += [kind for kind in kinds if kind != "http"]
    if wanted:
        message = _("gpt.yaml asks for what this version cannot run: %(names)s.")
        raise ValidationError(message % {"names": ", ".join(map(str, wanted))})


def _load(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MOST_BYTES:
        raise ValidationError(_("gpt.yaml is over the limit of 4 MB."))
    try:
        fields = yaml.load(decode(File(path, ".yaml")), Loader)
        _measure(fields)
    except (yaml.YAMLError, Unreadable) as error:
        raise ValidationError(_("gpt.yaml is not valid YAML: %(why)s") % {"why": error}) from None
    except RecursionError:
        raise ValidationError(_("gpt.yaml is too large or too deeply nested.")) from None
    if not isinstance(fields, dict):
        raise ValidationError(_("gpt.yaml must hold fields, such as “name: My GPT”."))
    return fields


def _measure(value: Any) -> None:
    # Aliases let a few lines stand for billions of values.
    todo = [(value, 0)]
    for count, (item, depth) in enumerate(todo):
        if depth > DEEPEST or count > MOST_VALUES or len(todo) > MOST_VALUES:
            raise RecursionError
        if isinstance(item, dict | list):
            todo += [(v, depth + 1) for v in (item.values() if isinstance(item, dict) else item)]
