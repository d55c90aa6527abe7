"""Merges a schema that is made of others into one of an object, as model APIs demand.

The merged schema takes all that the original takes, and more. So it is only for offering a tool,
and arguments are checked against the original.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from builder.functions.json_schemas import (
    InvalidSchema,
    Schema,
    SchemaResolver,
    dict_or_empty,
    list_or_empty,
)

# The keywords whose schemas describe the same object as the schema that holds them.
COMBINERS = ("allOf", "anyOf", "oneOf")
REFUSED_AT_TOP = (*COMBINERS, "$ref", "not", "enum", "const")
# References can multiply at each level.
MAX_REFERENCES = 500
MAX_DEPTH = 30
MAX_ADVICE_LENGTH = 1000


@dataclass
class ObjectShape:
    """What a schema, with all its parts, says of an object's properties."""

    # By a property's name, the schemas that its value must all fit.
    certain: dict[str, list[Any]] = field(default_factory=dict)
    # The same for a property that only some alternatives have. Its value must fit one.
    possible: dict[str, list[Any]] = field(default_factory=dict)
    required: list[str] = field(default_factory=list)
    # The alternatives of each oneOf and anyOf.
    choices: list[list["ObjectShape"]] = field(default_factory=list)

    def add(self, other: "ObjectShape") -> None:
        """Adds what another schema says, which holds too."""
        for ours, theirs in ((self.certain, other.certain), (self.possible, other.possible)):
            for name, schemas in theirs.items():
                ours.setdefault(name, []).extend(schemas)
        self.required = list(dict.fromkeys(self.required + other.required))
        self.choices += other.choices

    def properties(self) -> Schema:
        possible = {name: _joined("anyOf", each) for name, each in self.possible.items()}
        certain = {name: _joined("allOf", each) for name, each in self.certain.items()}
        return certain | {name: schema for name, schema in possible.items() if name not in certain}


def is_combined(schema: Schema) -> bool:
    """Whether a schema has a keyword at its top that a model API refuses there."""
    return any(keyword in schema for keyword in REFUSED_AT_TOP)


def merged(schema: Schema) -> Schema:
    """The schema as one object with every property of its parts. A plain one stays as it is."""
    if not is_combined(schema):
        return schema
    shape = _shape(inlined(schema))
    declared = shape.properties()
    simplified: Schema = {}
    # The check of a call's arguments tells of a reference that leads nowhere.
    with suppress(InvalidSchema):
        simplified = SchemaResolver(schema).simplify({"properties": declared}, "parameters")
    known = simplified.get("properties", {})
    properties = {name: _with_one_enum(known.get(name, {})) for name in declared}
    required = [name for name in shape.required if name in properties]
    return {"type": "object", "properties": properties, "required": required}


def advice(schema: Schema) -> str:
    """The sentences that tell a model which arguments go together, as `merged` cannot."""
    if not is_combined(schema):
        return ""
    sentences = []
    for alternatives in _shape(inlined(schema)).choices:
        lists = list(dict.fromkeys(map(_arguments_of, alternatives)))
        if len(lists) > 1:
            sentences.append(f"Give the arguments of one of these: {' or '.join(lists)}.")
    kept = " ".join(sentences)
    return kept if len(kept) <= MAX_ADVICE_LENGTH else ""


def inlined(schema: Schema) -> Schema:
    """The same schema, with each $ref at its top or at a part's top replaced by its target."""
    return dict_or_empty(_inlined(schema, SchemaResolver(schema), (), count()))


def _inlined(
    node: Any, resolver: SchemaResolver, path: tuple[str, ...], followed: Iterator[int]
) -> Any:
    if not isinstance(node, dict) or len(path) > MAX_DEPTH:
        return node
    node = dict(node)
    for combiner in COMBINERS:
        if isinstance(node.get(combiner), list):
            deeper = (*path, combiner)
            node[combiner] = [_inlined(part, resolver, deeper, followed) for part in node[combiner]]
    ref = node.get("$ref")
    is_local = isinstance(ref, str) and ref.startswith("#/")
    if is_local and ref not in path and next(followed) < MAX_REFERENCES:
        with suppress(InvalidSchema):
            target = _inlined(resolver.look_up(str(ref), ""), resolver, (*path, str(ref)), followed)
            node["allOf"] = [target, *list_or_empty(node.get("allOf"))]
            del node["$ref"]
    return node


def _shape(node: Any) -> ObjectShape:
    node = dict_or_empty(node)
    shape = ObjectShape(
        certain={name: [child] for name, child in dict_or_empty(node.get("properties")).items()},
        required=[name for name in list_or_empty(node.get("required")) if isinstance(name, str)],
    )
    for part in list_or_empty(node.get("allOf")):
        shape.add(_shape(part))
    for combiner in ("oneOf", "anyOf"):
        alternatives = [_shape(part) for part in list_or_empty(node.get(combiner)) if _fits(part)]
        if alternatives:
            shape.add(_either(alternatives))
            shape.choices.append(alternatives)
    conditional = [node[keyword] for keyword in ("if", "then", "else") if keyword in node]
    for part in [*conditional, *dict_or_empty(node.get("dependentSchemas")).values()]:
        shape.add(_either([_shape(part), ObjectShape()]))
    return shape


def _fits(alternative: Any) -> bool:
    """Whether an alternative can be an object, as arguments always are."""
    declared = dict_or_empty(alternative).get("type", "object")
    return alternative is not False and "object" in (list_or_empty(declared) or [declared])


def _either(alternatives: list[ObjectShape]) -> ObjectShape:
    shape = ObjectShape()
    for alternative in alternatives:
        for name, schema in alternative.properties().items():
            shape.possible.setdefault(name, []).append(schema)
    for name in list(shape.possible):
        if all(name in each.certain for each in alternatives):
            shape.certain[name] = [_joined("anyOf", shape.possible.pop(name))]
    shape.required = [
        name
        for name in alternatives[0].required
        if all(name in each.required for each in alternatives)
    ]
    return shape


def _joined(combiner: str, schemas: list[Any]) -> Any:
    # An alternative forbids a property with `false`, which adds no value to those of the others.
    if combiner == "anyOf":
        schemas = [schema for schema in schemas if schema is not False] or schemas
    distinct = list({json.dumps(schema, sort_keys=True): schema for schema in schemas}.values())
    if len(distinct) == 1:
        return distinct[0]
    return {combiner: distinct}


def _with_one_enum(schema: Schema) -> Schema:
    """A property's schema with one enum, where it has one for each alternative."""
    variants = [_with_one_enum(variant) for variant in schema.get("anyOf", [])]
    if schema.keys() != {"anyOf"} or not all("enum" in variant for variant in variants):
        return schema
    choices = {json.dumps(choice): choice for variant in variants for choice in variant["enum"]}
    united: Schema = {"enum": list(choices.values())}
    if all(isinstance(choice, str) for choice in choices.values()):
        united["type"] = "string"
    notes = dict.fromkeys(each["description"] for each in variants if "description" in each)
    if notes:
        united["description"] = " ".join(notes)
    return united


def _arguments_of(alternative: ObjectShape) -> str:
    """An alternative's arguments, as in `(kind="card", number, optional note)`."""
    properties = alternative.properties()
    words = []
    for name in dict.fromkeys([*properties, *alternative.required]):
        if properties.get(name) is False:
            continue
        schema = dict_or_empty(properties.get(name))
        choices = [schema["const"]] if "const" in schema else list_or_empty(schema.get("enum"))
        if len(choices) == 1:
            words.append(f"{name}={json.dumps(choices[0], ensure_ascii=False)}")
        elif name in alternative.required:
            words.append(name)
        else:
            words.append(f"optional {name}")
    return f"({', '.join(words)})"
