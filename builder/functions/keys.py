"""Keys that were typed in the open, in a header or an address. Their names give them away."""

import re
from urllib.parse import unquote

from builder.functions.schema import PLACEHOLDER, Function

SECRET = re.compile(
    r"(?i)auth(?!or(?!i[sz]ation))|token(?!s|iz)|secret(?!ar)|passw|cookie|signature|^appid$"
    r"|(^|[-_]|api|access|private)key$"
)
NO_SECRET = re.compile(r"(?i)(page|next|continuation|max|sort|idempotency)[-_]?(token|key)$")
IN_QUERY = re.compile(r"(?<=[?&])([^=&#?]+)=([^&#]+)")
LEFT_OUT = "KEY-LEFT-OUT"


def is_secret(name: str) -> bool:
    return bool(SECRET.search(name)) and not NO_SECRET.search(name)


def url_without(url: str) -> str:
    def blanked(pair: re.Match[str]) -> str:
        typed = is_secret(unquote(pair[1])) and not PLACEHOLDER.fullmatch(pair[2])
        return f"{pair[1]}={LEFT_OUT}" if typed else pair[0]

    return IN_QUERY.sub(blanked, url)


def leave_out(function: Function) -> None:
    if function.kind == "http":
        function.headers |= {name: LEFT_OUT for name in function.headers if is_secret(name)}
    for field in vars(function).keys() & {"url", "base_url", "source_url"}:
        setattr(function, field, url_without(getattr(function, field)))
