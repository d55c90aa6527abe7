import base64
import binascii
import re
from contextlib import suppress

MARK = "[redacted]"
# Stands in an exported or copied GPT for a key that was typed in the open.
KEY_LEFT_OUT = "KEY-LEFT-OUT"


def redact(text: str, secret: str) -> str:
    """Hides a secret that a server echoed, also where it is escaped for JSON, HTML or a URL."""
    for form in sorted(_forms(secret), key=len, reverse=True):
        text = re.sub("".join(map(_spellings, form)), MARK, text)
    return text


def _forms(secret: str) -> set[str]:
    scheme, _, credential = secret.rpartition(" ")
    forms = {secret, credential}
    if scheme.lower() == "basic":
        with suppress(binascii.Error, UnicodeDecodeError):
            pair = base64.b64decode(credential).decode()
            name, _, password = pair.partition(":")
            forms |= {pair, password, name if _is_key(name, password) else ""}
    # Hiding a placeholder key such as "x" would shred the text and protect nothing.
    return {form for form in forms if len(form) >= 4}


def _is_key(name: str, password: str) -> bool:
    """Many APIs take the key as the name, with no password or one such as "X" or "api_token"."""
    return len(password) < 4 or (len(password) < 16 <= len(name) and "@" not in name)


def _spellings(character: str) -> str:
    if character.isalnum():
        return character
    code = ord(character)
    escapes = rf"%(?:25)?{code:02x}|\\{{1,2}}u{code:04x}|&#0*{code};|&#x0*{code:x};|&[a-z]{{2,4}};"
    return rf"(?i:{escapes}|\\{{0,3}}{re.escape(character)}{'|[+]' if character == ' ' else ''})"
