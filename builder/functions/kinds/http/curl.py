"""Reads a curl command into the fields of the function form. Nothing in it is run."""

import json
import re
import shlex
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

from django.utils.translation import gettext as _

from builder.functions.http import FORM
from builder.functions.kinds.http import curl_values
from builder.functions.kinds.http.function import METHODS_WITHOUT_BODY
from builder.functions.names import MAX_WIRE_LENGTH, unique
from builder.functions.schema import PLACEHOLDER, RESERVED_HEADERS
from builder.functions.secret_detection import is_key, is_secret

MAX_LENGTH = 100_000
SHORT_OPTIONS = {
    "X": "request",
    "H": "header",
    "d": "data",
    "u": "user",
    "F": "form",
    "b": "cookie",
    "G": "get",
    "T": "upload-file",
    **dict.fromkeys("oAemwxcErKyYzCDU", "ignored"),
}
TAKES_VALUE = re.compile(
    "request|header|data.*|json|url|url-query|user|form.*|cookie.*|oauth2-bearer|upload-file|ignored"
    "|output|user-agent|referer|max-.*|connect-.*|retry|retry-delay|write-out|proxy|cacert|cert|key"
)
# A function sends one of these by itself.
BODY_TYPES = ("application/json", FORM)
BROWSER_HEADERS = re.compile(
    "(?i)sec-.*|accept-(encoding|language)|user-agent|referer|origin|priority|pragma|cache-control"
)
QUOTED = re.compile(r"""\$'((?:[^'\\]|\\.)*)'|'[^']*'|"(?:[^"\\]|\\.)*"|\\.""")
# As manuals write a part of a path that varies: :id, {{id}}, <id>, $ID or ${ID}.
PATH_VARIABLE = re.compile(r"(?<=/):(\w+)|\{\{(\w+)\}\}|<([\w-]+)>|\$\{(\w+)\}|\$([A-Z_]+)\b")

# The values of each option, by its long name.
CurlOptions = defaultdict[str, list[str]]


@dataclass
class CurlCommand:
    """The initial values of the function's form, of its rows and of its authentication."""

    function: dict[str, str] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=list)
    auth: dict[str, str] = field(default_factory=dict)
    # The names of secrets past the first, and of those in the body, which is not encrypted.
    left_out: list[str] = field(default_factory=list)
    # Whether it has a body that its method cannot send, so that the fields go in the query.
    moves_body: bool = False

    def add_secret(self, kind: str, name: str, value: str) -> None:
        if self.auth:
            self.left_out.append(name or kind)
            return
        # Documentation writes $API_KEY or <your key> where the key goes.
        if re.fullmatch(r"\$.*|<.*>|\{.*\}|YOUR[-_].*", value):
            value = ""
        self.auth = {"kind": kind, "name": name, "secret": value}

    def add_row(self, name: str, value: Any) -> None:
        self.rows.append(curl_values.row_for(name, value))

    def free_name(self, name: str) -> str:
        """The name, or one like it, that no row has and that can be a {placeholder}."""
        taken = {row["name"] for row in self.rows}
        return unique(re.sub("[{}&#]", "_", name), taken)


def read(text: str) -> CurlCommand:
    """Reads a command, or raises a ValueError that says what cannot be used."""
    if len(text) > MAX_LENGTH:
        message = _("A curl command may have up to %(limit)s characters.")
        raise ValueError(message % {"limit": f"{MAX_LENGTH:,}"})
    options = _options(_words(text))
    if options["form"] or options["upload-file"] or any(d.startswith("@") for d in options["data"]):
        raise ValueError(
            _("This kind of action cannot send a file or a multipart form. Use an OpenAPI schema.")
        )
    command = CurlCommand()
    url = _url(options)
    login, _at, host = url.netloc.rpartition("@")
    for pair in filter(None, [*options["user"], unquote(login)]):
        command.add_secret("basic", "", pair if ":" in pair else f"{pair}:")
    headers = _read_headers(options, command)
    query = "&".join([url.query, *options["url-query"]])
    body = "&".join(options["data"])
    if options["get"]:
        query += f"&{body}"
        body = ""
    method = "POST" if body else "GET"
    if options["request"]:
        method = options["request"][-1].upper()
    command.moves_body = bool(body) and method in METHODS_WITHOUT_BODY
    # A field of the body cannot be renamed, so it has the first choice of names.
    body_type = _read_body(body, command)
    query = _read_query(query, method, command)
    path = _read_path(url.path, command)
    command.function = {
        "name": _function_name(method, path),
        "method": method,
        "url": url._replace(netloc=host, path=path, query=query, fragment="").geturl(),
        "body": body_type,
        "headers": "\n".join(headers),
    }
    return command


def split_header(line: str) -> tuple[str, str]:
    name, _colon, value = line.partition(":")
    return name.strip(), value.strip()


def _words(text: str) -> list[str]:
    """The command's arguments, as a POSIX shell, cmd.exe or PowerShell would split them."""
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


def _options(words: list[str]) -> CurlOptions:
    options: CurlOptions = defaultdict(list)
    while words:
        word = words.pop(0)
        if word in ("|", ">", "&&"):
            break
        if not word.startswith("-"):
            name = "url"
            value = word
        elif word.startswith("--"):
            name, _equals, value = word[2:].partition("=")
        else:
            name = SHORT_OPTIONS.get(word[1:2], "")
            value = word[2:]
            if value and not TAKES_VALUE.fullmatch(name):
                # Several options in one word, as in -sSX.
                words.insert(0, f"-{value}")
        if not value and TAKES_VALUE.fullmatch(name) and words:
            value = words.pop(0)
        if name in ("data-urlencode", "url-query"):
            value = "=".join(quote(part, safe="") for part in value.split("=", 1))
        if name.startswith("data") or name == "json":
            name = "data"
        options[name].append(value)
    return options


def _url(options: CurlOptions) -> SplitResult:
    if not options["url"]:
        raise ValueError(_("The command has no address."))
    url = options["url"][0]
    if "://" not in url:
        url = f"http://{url}"
    return urlsplit(url)


def _read_headers(options: CurlOptions, command: CurlCommand) -> list[str]:
    """Adds the headers' secrets to the command, and returns the other lines worth keeping."""
    lines = [f"Authorization: Bearer {token}" for token in options["oauth2-bearer"]]
    lines += options["header"]
    lines += [f"Cookie: {cookie}" for cookie in options["cookie"]]
    kept = []
    # Only the first secret is used, so cookies come last.
    for line in sorted(lines, key=lambda line: line.lower().startswith("cookie")):
        name, value = split_header(line)
        scheme, _space, token = value.partition(" ")
        if name.lower() == "authorization" and scheme.lower() in ("bearer", "basic"):
            command.add_secret(scheme.lower(), "", token.strip())
        elif is_secret(name):
            command.add_secret("header", name, value)
        elif name.lower() == "content-type":
            if value.partition(";")[0].strip().lower() not in BODY_TYPES:
                kept.append(f"Content-Type: {value}")
        elif not (BROWSER_HEADERS.fullmatch(name) or name.lower() in RESERVED_HEADERS):
            kept.append(f"{name}: {value}")
    return kept


def _read_query(query: str, method: str, command: CurlCommand) -> str:
    """Adds the query's parameters to the command, and returns the query for the function's URL."""
    pairs = []
    for name, value in parse_qsl(query, keep_blank_values=True):
        if _holds_key(name, value):
            command.add_secret("query", name, value)
        elif name:
            pairs.append((name, value))
    if method in METHODS_WITHOUT_BODY:
        # These go in the query as they are, and a list as its name repeated.
        plain = _by_name([pair for pair in pairs if command.free_name(pair[0]) == pair[0]])
        pairs = [(name, value) for name, value in pairs if name not in plain]
        for name, values in plain.items():
            command.add_row(name, values)
    placeholders = []
    for name, value in pairs:
        row_name = command.free_name(name)
        command.add_row(row_name, value)
        placeholders.append(f"{quote(name)}={{{row_name}}}")
    return "&".join(placeholders)


def _by_name(pairs: list[tuple[str, str]]) -> dict[str, Any]:
    """The value of each name, or a list of them for a name that is repeated."""
    lists = defaultdict(list)
    for name, value in pairs:
        lists[name].append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


def _holds_key(name: str, value: Any) -> bool:
    if isinstance(value, str) and is_key(name, value, by_looks=False):
        return True
    return is_secret(name) and not isinstance(value, bool)


def _read_body(body: str, command: CurlCommand) -> str:
    """Adds the body's fields to the command, and returns "form" or "json"."""
    is_form = bool(body) and not body.lstrip().startswith(("{", "["))
    try:
        if is_form:
            fields = _by_name(parse_qsl(body, keep_blank_values=True, strict_parsing=True))
        else:
            fields = {**json.loads(body or "{}")}
        fields = _without_secrets(fields, command)
    except (ValueError, TypeError, RecursionError):
        raise ValueError(_("The body must be a JSON object or a form.")) from None
    for name, value in fields.items():
        command.add_row(name, value)
    return "form" if is_form else "json"


def _read_path(path: str, command: CurlCommand) -> str:
    """Adds the path's placeholders to the command, and returns the path with :id as {id}."""
    path = PATH_VARIABLE.sub(lambda match: "{" + match[match.lastindex or 0] + "}", path)
    names = {}
    for position, name in enumerate(dict.fromkeys(PLACEHOLDER.findall(path))):
        names[name] = command.free_name(name)
        command.rows.insert(position, {"name": names[name], "type": "string", "required": True})
    return PLACEHOLDER.sub(lambda match: "{" + names[match[1]] + "}", path)


def _function_name(method: str, path: str) -> str:
    words = ["call", *(part for part in path.split("/") if part[:1].isalpha())]
    return re.sub(r"\W+", "_", f"{method.lower()}_{words[-1]}")[:MAX_WIRE_LENGTH]


def _without_secrets(value: Any, command: CurlCommand) -> Any:
    if isinstance(value, list):
        return [_without_secrets(item, command) for item in value]
    if not isinstance(value, dict):
        return value
    secrets = [name for name in value if _holds_key(name, value[name])]
    command.left_out += secrets
    return {name: _without_secrets(value[name], command) for name in value if name not in secrets}
