"""Reads a curl command into the fields of the function form. Nothing in it is run."""

import json
import re
import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from django.utils.translation import gettext as _

from builder.functions.http import plain
from builder.functions.schema import PLACEHOLDER, RESERVED_HEADERS
from builder.functions.secret_detection import is_secret

SHORT = {"X": "request", "H": "header", "d": "data", "u": "user", "F": "form", "b": "cookie"}
SHORT |= {"G": "get", "T": "upload-file", **dict.fromkeys("oAemwxcErKyYzCDU", "ignored")}
WITH_VALUE = re.compile(
    "request|header|data.*|json|url|url-query|user|form.*|cookie.*|oauth2-bearer|upload-file|ignored"
    "|output|user-agent|referer|max-.*|connect-.*|retry|retry-delay|write-out|proxy|cacert|cert|key"
)
# A function sends one of these by itself.
BODY_TYPES = ("application/json", "application/x-www-form-urlencoded")
BROWSER = re.compile(
    "(?i)sec-.*|accept-(encoding|language)|user-agent|referer|origin|priority|pragma|cache-control"
)
QUOTED = re.compile(r"""\$'((?:[^'\\]|\\.)*)'|'[^']*'|"(?:[^"\\]|\\.)*"|\\.""")
TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


@dataclass
class CurlCommand:
    function: dict[str, str] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=list)
    auth: dict[str, str] = field(default_factory=dict)
    # The names of secrets past the first, and of those in the body, which is not encrypted.
    left_out: list[str] = field(default_factory=list)

    def add_secret(self, kind: str, name: str, value: str) -> None:
        if self.auth:
            self.left_out.append(name or kind)
        else:
            # Documentation writes $API_KEY or <your key> where the key goes.
            is_blank = re.fullmatch(r"\$.*|<.*>|\{.*\}|YOUR[-_].*", value)
            self.auth = {"kind": kind, "name": name, "secret": "" if is_blank else value}

    def add_row(self, name: str, value: Any) -> None:
        if all(row["name"] != name for row in self.rows):
            kind = TYPES.get(type(value), "other")
            self.rows.append({"name": name, "type": kind, "sample": plain(value)})


def read(text: str) -> CurlCommand:
    """Raises a ValueError that says what cannot be used."""
    options, command = _options(_words(text)), CurlCommand()
    if options["form"] or options["upload-file"] or any(d.startswith("@") for d in options["data"]):
        raise ValueError(
            _("A function cannot send a file or a multipart form. Use OpenAPI for those.")
        )
    if not options["url"]:
        raise ValueError(_("The command has no address."))
    url = urlsplit(
        options["url"][0] if "://" in options["url"][0] else f"http://{options['url'][0]}"
    )
    login, _at, host = url.netloc.rpartition("@")
    for pair in filter(None, [*options["user"], unquote(login)]):
        command.add_secret("basic", "", pair if ":" in pair else f"{pair}:")
    headers = _headers(options, command)
    data = "&".join(options["data"])
    method = (options["request"] or ["POST" if data and not options["get"] else "GET"])[-1].upper()
    query = []
    for name, value in parse_qsl("&".join([url.query, data if options["get"] else ""]), True):
        if is_secret(name):
            command.add_secret("query", name, value)
        else:
            command.add_row(name, value)
            query += [f"{quote(name)}={{{name}}}"] if method not in ("GET", "DELETE") else []
    body = _body("" if options["get"] else data, command)
    path = re.sub(r"(?<=/):(\w+)", r"{\1}", url.path)
    for name in PLACEHOLDER.findall(path):
        command.rows.insert(0, {"name": name, "type": "string", "required": True})
    last = next((part for part in reversed(path.split("/")) if part[:1].isalpha()), "call")
    command.function = {
        "name": re.sub(r"\W+", "_", f"{method.lower()}_{last}")[:64],
        "method": method,
        "url": url._replace(netloc=host, path=path, query="&".join(query), fragment="").geturl(),
        "body": body,
        "headers": "\n".join(headers),
    }
    return command


def _words(text: str) -> list[str]:
    text = text.strip().removeprefix("$ ")
    if '^"' in text:
        text = re.sub(r"\^(.)", r"\1", re.sub(r"\^\r?\n", " ", text))
    text = re.sub(r"[\\^`][ \t]*\r?\n", " ", text)
    # Browsers write $'…' where a value has a quotation mark or a line break in it.
    text = QUOTED.sub(_unescaped, text)
    try:
        program, *words = shlex.split(text) or [""]
    except ValueError:
        raise ValueError(_("A quotation mark in the command has no partner.")) from None
    if program.lower().removesuffix(".exe") != "curl":
        raise ValueError(_("The command must start with curl."))
    return words


def _unescaped(match: re.Match[str]) -> str:
    if match[1] is None:
        return match[0]
    return shlex.quote(match[1].encode("latin-1", "backslashreplace").decode("unicode_escape"))


def _options(words: list[str]) -> defaultdict[str, list[str]]:
    options: defaultdict[str, list[str]] = defaultdict(list)
    while words and (word := words.pop(0)) not in ("|", ">", "&&"):
        if not word.startswith("-"):
            name, value = "url", word
        elif word.startswith("--"):
            name, _equals, value = word[2:].partition("=")
        else:
            name, value = SHORT.get(word[1:2], ""), word[2:]
            if value and not WITH_VALUE.fullmatch(name):
                words.insert(0, f"-{value}")
        if not value and WITH_VALUE.fullmatch(name) and words:
            value = words.pop(0)
        if name == "data-urlencode":
            value = "=".join(quote(part, safe="") for part in value.split("=", 1))
        options["data" if name.startswith("data") or name == "json" else name].append(value)
    return options


def _headers(options: defaultdict[str, list[str]], command: CurlCommand) -> list[str]:
    lines = [
        *(f"Authorization: Bearer {token}" for token in options["oauth2-bearer"]),
        *options["header"],
    ]
    lines += [f"Cookie: {cookie}" for cookie in options["cookie"]]
    kept = []
    for line in sorted(lines, key=lambda line: line.lower().startswith("cookie")):
        name, _colon, value = (part.strip() for part in line.partition(":"))
        scheme, _space, token = value.partition(" ")
        if name.lower() == "authorization" and scheme.lower() in ("bearer", "basic"):
            command.add_secret(scheme.lower(), "", token.strip())
        elif is_secret(name):
            command.add_secret("header", name, value)
        elif name.lower() == "content-type":
            if value.partition(";")[0].strip().lower() not in BODY_TYPES:
                kept.append(f"Content-Type: {value}")
        elif not (BROWSER.fullmatch(name) or name.lower() in RESERVED_HEADERS):
            kept.append(f"{name}: {value}")
    return kept


def _body(data: str, command: CurlCommand) -> str:
    is_form = bool(data) and not data.lstrip().startswith(("{", "["))
    try:
        fields = dict(parse_qsl(data, True, True)) if is_form else {**json.loads(data or "{}")}
        fields = _without_secrets(fields, command)
    except (ValueError, TypeError, RecursionError):
        raise ValueError(_("The body must be a JSON object or a form.")) from None
    for name, value in fields.items():
        command.add_row(name, value)
    return "form" if is_form else "json"


def _without_secrets(value: Any, command: CurlCommand) -> Any:
    if isinstance(value, list):
        return [_without_secrets(item, command) for item in value]
    if not isinstance(value, dict):
        return value
    secrets = [name for name in value if is_secret(name) and not isinstance(value[name], bool)]
    command.left_out += secrets
    return {name: _without_secrets(value[name], command) for name in value if name not in secrets}
