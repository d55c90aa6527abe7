"""Tells a key that was typed in the open from other text, by its name, its place and its looks."""

import re
from itertools import pairwise
from urllib.parse import unquote

from builder.lib.redaction import KEY_LEFT_OUT

# Names are matched in lower case, with _ between their words.
SECRET = re.compile(
    r"auth(?!or(?!i[sz]ation))|token(?!s|iz)|secret(?!ar)|passw|cookie|signature|credential"
    r"|^appid$|(^|_|api|app|access|private|send|master|license)key$"
    r"|pwd$|(^|_)(sig|pw|passcode|passphrase|jwt|bearer|hmac|sas|j?sessionid|phpsessid)$"
)
NO_SECRET = re.compile(
    r"(page|next|continuation|max|sort|idempotency)_?(token|key)$"
    r"|(type|mode|method|scheme|format|version|url|uri|endpoint|name|count|limit|length|ttl"
    r"|expires|expiry|algorithm|required|enabled|policy|provider)$|^authuser$"
)
# These hold a key in some services, and a country, a coupon or a sign of the zodiac in others.
MAYBE_SECRET = re.compile(r"(^|_)(code|key|pass|sign|ticket|session|sid|hash|access|ak|sk|k|t)$")
LOOKUP_KEY = re.compile(r"(project|issue|partition|row|object|cache|primary|foreign)_key$")
# Values under these names look random and open nothing.
IDENTIFIER = re.compile(
    r"(id|ids|uuid|cursor|sha|commit|ref|rev|revision|version|etag|checksum|digest|org|organization"
    r"|project|tenant|account|workspace|database|model|file|list|sku|asin|address|type)$"
    r"|^(utm_|v$|q$|query$)"
)

# What services put at the start of their keys, so that a leaked one can be found.
MARKED = re.compile(
    r"(?<![A-Za-z0-9])(?:"
    r"(?:sk|rk)[-_](?=[\w-]{0,40}\d)(?=[\w-]{0,40}[A-Za-z0-9]{12})[\w-]{16,}"
    r"|(?:gh[pousr]|github_pat|hf|gsk|npm|ntn|whsec|shpat|secret)_(?=\w{0,40}[A-Z\d])"
    r"(?=\w{0,40}[A-Za-z0-9]{20})\w{20,}"
    r"|(?:glpat|xox[abeprs]|xapp|tvly|pplx)-(?=[\w-]{0,40}\d)[\w-]{16,}"
    r"|(?:AKIA|ASIA|LTAI)(?=\w{0,20}\d)[A-Za-z0-9]{16,20}|AIza[\w-]{30,}|SG\.[\w-]{16,}\.[\w-]{16,}"
    r"|eyJ[\w-]{8,2000}\.eyJ[\w-]{8,}\.[\w-]*"
    r")|(?<!\d)\d{6,12}:(?=[\w-]{0,40}[A-Z])[\w-]{30,}",
    re.ASCII,
)
# What manuals write where a key goes.
BLANK = re.compile(
    r"(?i)((bearer|basic|token) +)?(\$\{?[a-z_]+\}?|<[^<>]*>|\{+[^{}]*\}+|your[-_ ][a-z_ -]*"
    rf"|{KEY_LEFT_OUT})|true|false|null|none|string|[01]?"
)
SCHEME = re.compile(r"(?i)(bearer|basic|token) +([\w+/=.~:-]{6,})", re.ASCII)
TOKEN = re.compile(r"[\w+/=.~:@-]+", re.ASCII)
UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

# After one of these in its host or path, an address is itself the permission to use it.
CAPABILITY = re.compile(
    r"(?<![a-z])((incoming|web)?hooks?(b2|-test)?|triggers?|callback|notify|ping|push|robot|bot"
    r"|mcp|token|(api)?key|secret|private|share|invite|macros)(?![a-z])"
)
# Zapier's codes are too short to be told by their looks.
CATCH_HOOK = re.compile(r"/hooks/(catch|standard)/\d+/$")
# A part of a path after one of these names a thing.
COLLECTION = re.compile(r"/([a-z_-]{2,}s|[dep]|v0|docx?|wiki|page|file|commit|blob|tree|raw|id)/$")
NAMES_A_PAGE = re.compile(r"(?i).+(\.(html?|pdf|json|ya?ml|md|txt|csv|docx|xlsx)|-[0-9a-f]{32})")

VOWELS = frozenset("aeiouy")
# The pairs of consonants that are common inside words, in English and in pinyin.
CLUSTERS = re.compile(
    r"[bcfgps]l|[bcdfgpt]r|[cgpstwz]h|[bdgklmnprtw]s|[cfhlnprsx]t|n[cdfgkv]|r[cdgklmnv]|s[ckmpw]"
    r"|l[df]|m[bp]|ck|xp|dg|tc|gn|([cdfglmnprst])\1"
)


def is_secret(name: str) -> bool:
    """Whether a name says by itself that it holds a key."""
    words = _snake_case(name.lower())
    return bool(SECRET.search(words)) and not (NO_SECRET.search(words) or LOOKUP_KEY.search(words))


def is_key(name: str, value: str, by_looks: bool = True) -> bool:
    """Whether the value of a header, a parameter or a field is a key.

    Without `by_looks`, it is not enough that a value under a harmless name looks random.
    """
    if BLANK.fullmatch(value):
        return False
    if is_secret(name) or MARKED.fullmatch(value):
        return True
    scheme = SCHEME.fullmatch(value)
    if scheme:
        return is_opaque(scheme[2]) or _is_random(scheme[2], 8)
    words = _snake_case(name)
    if NO_SECRET.search(words):
        return False
    if MAYBE_SECRET.search(words):
        return is_opaque(value)
    if not by_looks or IDENTIFIER.search(words):
        return False
    return _is_random(value, 20) and not UUID.fullmatch(value)


def is_key_in_path(before: str, part: str, by_looks: bool = True) -> bool:
    """Whether one part of a path is a key. `before` is the address up to it."""
    part = unquote(part)
    before = before.lower()
    if BLANK.fullmatch(part):
        return False
    if CATCH_HOOK.search(before):
        return True
    if CAPABILITY.search(before):
        return is_opaque(part)
    if not by_looks or COLLECTION.search(before):
        return False
    return _is_random(part, 16) and not (UUID.fullmatch(part) or NAMES_A_PAGE.fullmatch(part))


def is_opaque(value: str) -> bool:
    """Whether a value is long, and is neither words nor a number nor a date."""
    if len(value) < 12 or not TOKEN.fullmatch(value):
        return False
    for run in re.findall("[A-Za-z0-9]+", value):
        # A name may have a number in it, as oauth2Callback does.
        is_mixed = 2 < sum(map(str.isdigit, run)) < len(run)
        if (is_mixed and len(run) >= 12) or (run.isupper() and len(run) >= 20):
            return True
    return bool(UUID.fullmatch(value)) or _is_random(value, 12)


def _is_random(value: str, min_length: int) -> bool:
    """Whether many of a value's neighbouring characters would not meet in a word."""
    if len(value) < min_length or not TOKEN.fullmatch(value):
        return False
    runs = re.findall("[A-Za-z0-9]+", value[:200])
    pairs = [a + b for run in runs for a, b in pairwise(run) if not (a + b).isdigit()]
    oddness = sum(map(_oddness, pairs))
    # Short runs are the parts of a name, such as Qwen2.5-72B-GPTQ, unless nearly all are odd.
    share = 0.3 if max(map(len, runs), default=0) >= 12 else 0.55
    return oddness >= max(4, share * len(pairs))


def _oddness(pair: str) -> float:
    """How unlikely two characters are to meet in a word, from 0 to 1."""
    if not pair.isalpha():
        return 1
    if pair[0].islower() and pair[1].isupper():
        # Names in camel case have these too, though fewer.
        return 0.6
    letters = pair.lower()
    if not (VOWELS & set(letters) or CLUSTERS.fullmatch(letters)):
        return 1
    if pair.isupper() or set(letters) & set("jqxz"):
        return 0.4
    return 0


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-. ]", "_", name[-100:]).lower()
