"""Puts a mark in the place of each key in addresses, text, schemas and OpenAPI documents."""

import json
import re
from collections.abc import Collection
from typing import Any
from urllib.parse import unquote

from builder.functions import secret_detection
from builder.functions.schema import PLACEHOLDER
from builder.lib import safe_yaml
from builder.lib.redaction import KEY_LEFT_OUT

ADDRESS = re.compile(r"(?<![a-z])[a-z]{2,12}://[^\s<>\"'`\\()\[\]，。；！？、（）“”]*[\w=/}-]")
# Its start, name and password, host, path, and the rest. Any may be missing.
PARTS = re.compile(r"(?s)(?:(\w*:?//)(?:([^/?#]+)@)?([^/?#]*))?([^?#;]*)(.*)")
# A key ends where ASCII does, as Chinese text goes on after an address with no space.
PAIR = re.compile(r"(?<=[?&#;])(?:([^=&#?;]+)=)?([^&#;\x80-\U0010ffff]+|[^&#;]+)")
PATH_PART = re.compile(r"\{+[^{}]*\}+|[^/{}\x80-\U0010ffff]+")
# As text writes them: api_key = "…", "token": "…" or Authorization: Bearer ….
ASSIGNMENT = re.compile(
    r"""(?<![\w-])([\w-]{2,60})(["']? ?[:=：] ?["'`]?(?:Bearer |Basic )?)([\w+/=.~-]*[\w=])""",
    re.ASCII,
)
MAX_REMEMBERED = 1000

# In a schema or a document: the fields that map names to what they name,
NAMING = {"properties", "variables", "headers", "responses", "schemas", "definitions"}
# those that say more about the same thing,
CONTINUING = {"schema", "items", "allOf", "anyOf", "oneOf", "content"}
# and those that hold addresses.
ADDRESSES = {"url", "basePath", "authorizationUrl", "tokenUrl", "refreshUrl"}
SAMPLES = {"example", "value", "x-example", "x-default"}


class Scrubber:
    """Replaces keys with a mark, and remembers them, so that a second pass finds every copy.

    Without `by_looks`, a method leaves a value under a harmless name, however random it looks.
    """

    def __init__(self) -> None:
        self.keys: set[str] = set()
        self._recurring: re.Pattern[str] | None = None

    def url(self, url: str, by_looks: bool = True) -> str:
        """An address, or just a path, without its keys. Placeholders stay."""
        parts = PARTS.fullmatch(url)
        assert parts
        start, login, host, path, rest = parts.groups("")
        fragment = rest.find("#")

        def part(match: re.Match[str]) -> str:
            before = host + path[max(0, match.start() - 300) : match.start()]
            if secret_detection.is_key_in_path(before, match[0], by_looks):
                return self._leave_out(match[0], is_certain=True)
            return match[0]

        def pair(match: re.Match[str]) -> str:
            name = unquote(match[1] or "")
            value = unquote(match[2])
            if PLACEHOLDER.search(match[2]):
                return match[0]
            # The value may be another address, such as that of a webhook.
            holds_key = ADDRESS.match(value) and match[2] != value and self.text(value) != value
            is_anchor = 0 <= fragment < match.start()
            if holds_key or secret_detection.is_key(name, value, by_looks and not is_anchor):
                return match[0].removesuffix(match[2]) + self._leave_out(value)
            return match[0]

        login = self._login(login)
        path = PATH_PART.sub(part, path)
        return self._without_known_keys(start + login + host + path + PAIR.sub(pair, rest))

    def text(self, text: str) -> str:
        """Prose or code without what is surely a key. A value that only looks like one stays."""

        def assignment(match: re.Match[str]) -> str:
            name, between, value = match.groups()
            if (
                secret_detection.is_secret(name)
                and secret_detection.is_opaque(value)
                and secret_detection.is_key(name, value)
            ):
                return name + between + self._leave_out(value)
            return match[0]

        if len(text) < len(KEY_LEFT_OUT):
            return self._without_known_keys(text)
        if "://" in text:
            text = ADDRESS.sub(lambda match: self.url(match[0], by_looks=False), text)
        return self._without_known_keys(ASSIGNMENT.sub(assignment, text))

    def value(self, name: str, value: Any, by_looks: bool = True) -> Any:
        """The JSON value of a header, an argument or a field, without its keys."""
        if isinstance(value, dict):
            return {key: self.value(key, item, by_looks) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(name, item, by_looks) for item in value]
        if type(value) is int and value > 99_999 and secret_detection.is_secret(name):
            return KEY_LEFT_OUT
        if not isinstance(value, str):
            return value
        if secret_detection.is_key(name, value, by_looks):
            return self._leave_out(value)
        if ADDRESS.fullmatch(value):
            return self.url(value, by_looks)
        return self.text(value)

    def fields(self, fields: dict[str, Any], skip: Collection[str]) -> dict[str, Any]:
        """The fields of a function or of one of its actions, without their keys."""
        scrubbed = dict(fields)
        for name, value in fields.items():
            if name in skip:
                continue
            if name == "auth":
                others = [key for key in value if not key.endswith("_url")]
                scrubbed[name] = self.fields(value, skip=others)
            elif name == "parameters":
                scrubbed[name] = self.schema(value)
            elif isinstance(value, str) and (name == "url" or name.endswith("_url")):
                scrubbed[name] = self.url(value)
            elif isinstance(value, str) and not secret_detection.is_secret(name):
                scrubbed[name] = self.text(value)
            elif isinstance(value, str | list | dict):
                scrubbed[name] = self.value(name, value)
        return scrubbed

    def schema(self, node: Any, name: str = "") -> Any:
        """A JSON Schema, or any part of an OpenAPI document. `name` is of what it describes."""
        if isinstance(node, list):
            return [self.schema(item, name) for item in node]
        if isinstance(node, str):
            return self.text(node)
        if not isinstance(node, dict):
            return node
        if "in" in node and isinstance(node.get("name"), str):
            name = node["name"]
        scrubbed = {}
        for key in node:
            # A callback is listed under its address.
            new_key = self.text(key) if "://" in key else key
            scrubbed[new_key] = self._keyword(node, key, name)
        return scrubbed

    def document(self, source: str) -> str:
        """An OpenAPI document. One with no key keeps its text; another is written anew."""
        root = safe_yaml.parse(source)
        scrubbed = self.schema(root)
        is_json = source.lstrip().startswith("{")
        comments = ""
        if not is_json:
            comments = "\n".join(re.findall(r"(?m)(?:^|\s)#(.*)", source))
        if scrubbed == root and self.text(comments) == comments:
            return source
        if is_json:
            text = json.dumps(scrubbed, ensure_ascii=False, indent=1 if "\n " in source else None)
            # Half of a surrogate pair can be stored only as the escape that it came as.
            return text.encode(errors="backslashreplace").decode()
        return safe_yaml.as_yaml(scrubbed)

    def _keyword(self, node: dict[str, Any], key: str, name: str) -> Any:
        child = node[key]
        if key == "$ref" and str(child).startswith("#/") and "paths" not in child:
            return child
        if key in NAMING and isinstance(child, dict):
            return {own: self._named(own, item) for own, item in child.items()}
        if key == "paths" and isinstance(child, dict):
            return self._paths(child)
        if key in ADDRESSES and isinstance(child, str):
            return self.url(child)
        if key in ("default", "const", "enum"):
            # One of several choices is a word, such as the field to sort by, whatever its name.
            if isinstance(node.get("enum"), list) and len(node["enum"]) > 1:
                return self.value("", child, by_looks=False)
            return self.value(name, child)
        if key in ("examples", "x-examples") and isinstance(child, dict):
            return {title: self._example(name, item) for title, item in child.items()}
        if key in SAMPLES or key == "examples":
            return self.value(name, child, by_looks=False)
        if key.startswith("x-"):
            return self.value(key, child, by_looks=False)
        # A key with a slash is a media type.
        if key in CONTINUING or "/" in key:
            return self.schema(child, name)
        return self.schema(child, key)

    def _named(self, name: str, item: Any) -> Any:
        if isinstance(item, str):
            return self.value(name, item)
        return self.schema(item, name)

    def _example(self, name: str, example: Any) -> Any:
        if isinstance(example, dict) and "value" in example:
            return self.schema(example, name)
        return self.value(name, example, by_looks=False)

    def _paths(self, paths: dict[str, Any]) -> dict[str, Any]:
        scrubbed: dict[str, Any] = {}
        for path, item in paths.items():
            route = self.url(path)
            # Two webhooks may differ in their keys alone. What follows # is not sent.
            while route in scrubbed:
                route += f"#{len(scrubbed) + 1}"
            scrubbed[route] = self.schema(item)
        return scrubbed

    def _login(self, login: str) -> str:
        name, colon, password = login.partition(":")
        if not login:
            return ""
        if secret_detection.is_opaque(name):
            name = self._leave_out(name)
        if password and secret_detection.is_key("password", password):
            password = self._leave_out(password)
        return f"{name}{colon}{password}@"

    def _leave_out(self, value: str, is_certain: bool = False) -> str:
        """Remembers a key, unless it is a word or a number that may recur as something else."""
        key = value.rpartition(" ")[2]
        is_distinct = secret_detection.is_opaque(key) or (is_certain and len(key) >= 6)
        if is_distinct and key not in self.keys and len(self.keys) < MAX_REMEMBERED:
            self.keys.add(key)
            self._recurring = None
        return KEY_LEFT_OUT

    def _without_known_keys(self, text: str) -> str:
        """Text without the keys that were found elsewhere, or that their service has marked."""
        text = secret_detection.MARKED.sub(KEY_LEFT_OUT, text)
        if not self.keys:
            return text
        if not self._recurring:
            longest_first = sorted(self.keys, key=len, reverse=True)
            self._recurring = re.compile("|".join(map(re.escape, longest_first)))
        return self._recurring.sub(KEY_LEFT_OUT, text)
