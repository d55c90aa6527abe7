"""The one spelling of a page's address, and the pattern that its endless variants share."""

import posixpath
import re
from pathlib import PurePosixPath
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit, urlunsplit

from django.utils.encoding import iri_to_uri

from builder.knowledge import identity
from builder.knowledge.sites import limits

# Parameters that follow a visitor around, and say nothing of the page.
TRACKING = re.compile(
    r"(?i)(utm_\w*|[fg]b?clid|msclkid|mc_[ce]id|_g[al]|spm|srsltid|phpsessid|jsessionid)(=|$)"
)
SESSION_IN_PATH = re.compile(r"(?i);jsessionid=[^/]*")
INDEX_FILE = re.compile(r"(?i)(?<=/)(index|default)\.(s?html?|php|aspx?|jsp)$")
DATE_IN_PATH = re.compile(r"(?<!\d)(19|2\d)\d\d[-/_]?(0?[1-9]|1[0-2])([-/_]?[0-3]?\d)?(?!\d)")
DATE_PARAMETER = re.compile(r"(?i)(^|[-_])(year|month|week|day|date|ym|y|m)$")
CALENDAR = re.compile(r"(?i)(^|[-_/])(cal|calendars?|agenda)([-_/.]|$)")
PAGE_NUMBER = re.compile(r"(?i)p|paged?|offset|start")
MAX_REPEATS = 3


def clean(link: str, base: str = "") -> str:
    """A link as a whole address, with no fragment or tracking. Empty if it is no web address."""
    try:
        parts = urlsplit(urljoin(base, link.strip()))
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            return ""
        host = parts.netloc.lower().removesuffix(identity.DEFAULT_PORTS[parts.scheme])
        path = iri_to_uri(_without_dots(SESSION_IN_PATH.sub("", parts.path)))
        pairs = [pair for pair in parts.query.split("&") if pair and not TRACKING.match(pair)]
        url = urlunsplit((parts.scheme, host, path, iri_to_uri("&".join(pairs)), ""))
    except ValueError:
        return ""
    if "@" in host or not url.isprintable():
        return ""
    return url


def _without_dots(path: str) -> str:
    """A path without "..", which a server would follow out of the folder that is being read."""
    path = re.sub(r"(?i)%2e", ".", path) or "/"
    if "/." not in path:
        return path
    is_folder = path.endswith(("/", "/.", "/.."))
    path = posixpath.normpath(path).rstrip("/")
    return f"{path}/" if is_folder else path


def key_of(url: str) -> str:
    """What two addresses of one page have in common."""
    parts = urlsplit(url)
    key = identity.address_key(urlunsplit(parts._replace(path=INDEX_FILE.sub("", parts.path))))
    return key.encode(errors="backslashreplace").decode()


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"


def is_same_site(url: str, other: str) -> bool:
    """Whether two clean addresses differ before their paths in at most "www." and "https"."""
    return _host(url) == _host(other)


def _host(url: str) -> str:
    host = urlsplit(url).netloc.removeprefix("www.")
    try:
        return host.encode("idna").decode()
    except UnicodeError:
        return host


def path_of(url: str) -> str:
    return unquote(urlsplit(url).path)


def suffix_of(url: str) -> str:
    return PurePosixPath(path_of(url)).suffix.lower()


def is_endless(url: str) -> bool:
    """Whether an address has grown as those do that a wrong relative link makes."""
    segments = [segment for segment in urlsplit(url).path.split("/") if segment]
    words = [segment for segment in segments if not segment.isdigit()]
    has_repeats = any(words.count(word) > MAX_REPEATS for word in words[:100])
    return has_repeats or len(url) > limits.MAX_ADDRESS_LENGTH


def pattern_of(url: str) -> tuple[str, int | None]:
    """What an address shares with its variants, and how many of those are worth a visit.

    One parameter or a number may well name a page of its own, so those have no limit.
    """
    parts = urlsplit(url)
    pairs = parse_qsl(parts.query, keep_blank_values=True)
    path = re.sub(r"\d+", "0", parts.path)
    has_date = any(
        DATE_PARAMETER.search(name) or re.match(r"\d{4}-\d", value) for name, value in pairs
    )
    is_calendar = CALENDAR.search(parts.path) and (pairs or path != parts.path)
    if has_date or is_calendar or _ends_with_date(parts.path):
        return f"dates {path}", limits.MAX_DATE_VARIANTS
    names = sorted(name for name, _value in pairs if not PAGE_NUMBER.fullmatch(name))
    has_id = any(re.search(r"(?i)id$", name) for name in names)
    if len(names) > 1 and not has_id:
        return f"filters {parts.path}", limits.MAX_QUERY_VARIANTS
    return f"{path}?{'&'.join(names)}", None


def is_dated(url: str) -> bool:
    return pattern_of(url)[0].startswith("dates ")


def _ends_with_date(path: str) -> bool:
    """Whether a path ends as a calendar's does. Digits with nothing between them are an id."""
    dates = list(DATE_IN_PATH.finditer(path))
    if not dates or dates[-1][0].isdigit():
        return False
    return path[dates[-1].end() :] in ("", "/", ".html")
