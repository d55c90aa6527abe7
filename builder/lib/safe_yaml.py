"""Reads JSON or YAML from outside into plain JSON values, and writes them as YAML."""

import json
import re
from typing import Any

import yaml
from django.utils.translation import gettext as _

MAX_DEPTH = 100
# Aliases let a few lines stand for billions of values. This many more than are written is plenty.
MAX_REPEATED = 500_000
SCALAR_PATTERNS = {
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


for _kind, _pattern in SCALAR_PATTERNS.items():
    Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_kind}", re.compile(f"({_pattern})$"), None)
for _kind in ("timestamp", "binary"):
    Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda loader, node: str(node.value))


class Dumper(yaml.SafeDumper):
    """Quotes or tags each value that our loader and a standard one would read differently."""

    _our_loader: Any = Loader("")

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        if tag != self._our_loader.resolve(kind, value, implicit):
            return None
        return tag

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        # Only an escape keeps these from being read as plain line breaks.
        if re.search("[\x85\u2028\u2029]", value):
            style = '"'
        elif "\n" in value:
            style = "|"
        return super().represent_scalar(tag, value, style)


def as_yaml(value: Any) -> str:
    """YAML that `parse` and a standard loader both read as this value."""
    return yaml.dump(value, Dumper=Dumper, allow_unicode=True, sort_keys=False, width=100)


def parse(text: str) -> Any:
    """The value in a JSON or YAML text. Raises a ValueError that says what is wrong, and where."""
    try:
        if text.lstrip().startswith("{"):
            try:
                return json.loads(text, parse_constant=str)
            except json.JSONDecodeError:
                pass  # YAML takes the commas that people leave at the end of a list.
        _check_size(text)
        return yaml.load(text, Loader)
    except RecursionError:
        raise ValueError(_("It is too deeply nested, or its aliases make it too large.")) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        message = _("It is not valid YAML or JSON. Line %(line)d: %(why)s")
        raise ValueError(message % {"line": line, "why": error.problem}) from None
    except yaml.YAMLError as error:
        raise ValueError(_("It is not valid YAML or JSON: %(why)s") % {"why": error}) from None


def _check_size(text: str) -> None:
    """Raises RecursionError if a text is nested too deeply, or its aliases repeat too much.

    It must run before the tree is built, which libyaml does by a recursion that nothing stops.
    """
    # How many values each anchor stands for.
    sizes: dict[str | None, int] = {}
    # The anchor of each open collection, and how many values came before its contents.
    open_nodes: list[tuple[str | None, int]] = []
    written = 0
    repeated = 0
    for event in yaml.parse(text, Loader):
        written += 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, written + repeated))
            # An alias inside its own anchor has no end.
            sizes[event.anchor] = MAX_REPEATED + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            sizes[anchor] = written + repeated - start
        elif isinstance(event, yaml.ScalarEvent):
            # A long text counts as one more value for each 100 characters.
            size = len(event.value) // 100
            written += size
            sizes[event.anchor] = size
        elif isinstance(event, yaml.AliasEvent):
            repeated += sizes.get(event.anchor, 0)
        if len(open_nodes) > MAX_DEPTH or repeated > MAX_REPEATED:
            raise RecursionError
