"""Reads JSON or YAML from outside into plain JSON values, and writes them as YAML."""

import json
import re
from typing import Any

import yaml
from django.utils.translation import gettext as _

MAX_DEPTH = 100
# Aliases let a few lines stand for billions of values. This many more than are written is plenty.
MAX_REPEATED = 500_000
SCALARS = {
    "null": "~|null|Null|NULL|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]{0,30})",
    "float": r"-?(0|[1-9][0-9]{0,30})(\.[0-9]+([eE][-+]?[0-9]{1,2})?|[eE][-+]?[0-9]{1,2})",
    "merge": "<<",
}


class Loader(yaml.CSafeLoader):
    """Reads as JSON would: `no`, `007` and `2026-01-31` are text, and so is every key."""

    yaml_implicit_resolvers = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        return {str(key.value): self.construct_object(value, deep) for key, value in node.value}


for _kind, _pattern in SCALARS.items():
    Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"({_pattern})$"), None)
for _kind in ("timestamp", "binary"):
    Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda loader, node: str(node.value))


class Dumper(yaml.SafeDumper):
    """Quotes or tags each value that our loader and a standard one would read differently."""

    _ours: Any = Loader("")

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        return tag if tag == self._ours.resolve(kind, value, implicit) else None

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        # Only an escape keeps these from being read as plain line breaks.
        odd = re.search("[\x85\u2028\u2029]", value)
        return super().represent_scalar(tag, value, '"' if odd else "|" if "\n" in value else style)


def as_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=Dumper, allow_unicode=True, sort_keys=False, width=100)


def parse(text: str) -> Any:
    """Raises a ValueError that says what is wrong, and on which line."""
    try:
        if text.lstrip().startswith("{"):
            try:
                return json.loads(text, parse_constant=str)
            except json.JSONDecodeError:
                pass  # YAML takes the commas that people leave at the end of a list.
        _measure(text)
        return yaml.load(text, Loader)
    except RecursionError:
        raise ValueError(_("It is too deeply nested, or its aliases make it too large.")) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        message = _("It is not valid YAML or JSON. Line %(line)d: %(why)s")
        raise ValueError(message % {"line": line, "why": error.problem}) from None
    except yaml.YAMLError as error:
        raise ValueError(_("It is not valid YAML or JSON: %(why)s") % {"why": error}) from None


def _measure(text: str) -> None:
    """Before the tree is built, which libyaml does by a recursion that nothing stops."""
    sizes: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    count = repeated = 0
    for event in yaml.parse(text, Loader):
        count += 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, count + repeated))
            # An alias inside its own anchor has no end.
            sizes[event.anchor] = MAX_REPEATED + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = count + repeated - start
        elif isinstance(event, yaml.ScalarEvent):
            count += (size := len(event.value) // 100)
            sizes[event.anchor] = size
        elif isinstance(event, yaml.AliasEvent):
            repeated += sizes.get(event.anchor, 0)
        if len(open_nodes) > MAX_DEPTH or repeated > MAX_REPEATED:
            raise RecursionError
