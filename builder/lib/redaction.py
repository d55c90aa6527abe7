"""Hides secrets in text that came back from a server."""

import base64
import binascii
import re
from contextlib import suppress

MARK = "[redacted]"
# Stands in an exported or copied GPT for a key that was typed in the open.
KEY_LEFT_OUT = "KEY-LEFT-OUT"


def redact(text: str, secret: str) -> str:
    """Hides a secret that a server echoed, also where it is escaped for JSON, HTML or a URL."""
    for form in sorted(_secret_forms(secret), key=len, reverse=True):
        pattern = "".join(_character_pattern(character) for character in form)
        text = re.sub(pattern, MARK, text)
    return text


def _secret_forms(secret: str) -> set[str]:
    """A header's or query's value, and each part of it that is a secret by itself."""
    scheme, _, credential = secret.rpartition(" ")
    forms = {secret, credential}
    if scheme.lower() == "basic":
        with suppress(binascii.Error, UnicodeDecodeError):
            pair = base64.b64decode(credential).decode()
            name, _, password = pair.partition(":")
            forms |= {pair, password}
            if _name_is_key(name, password):
                forms.add(name)
    # Hiding a placeholder key such as "x" would shred the text and protect nothing.
    return {form for form in forms if len(form) >= 4}


def _name_is_key(name: str, password: str) -> bool:
    """Whether the name in Basic authentication looks like the secret.

    Many APIs take the key as the name, with no password or one such as "X" or "api_token".
    """
    return len(password) < 4 or (len(password) < 16 <= len(name) and "@" not in name)


def _character_pattern(character: str) -> str:
    """A regex for a character as it is, or as a URL, JSON or HTML would escape it."""
    if character.isalnum():
        return character
    code = ord(character)
    spellings = [
        # In a URL, encoded once or twice.
        rf"%(?:25)?{code:02x}",
        # In JSON, which may itself be inside JSON.
        rf"\\{{1,2}}u{code:04x}",
        # In HTML: by decimal number, by hexadecimal number and by name.
        rf"&#0*{code};",
        rf"&#x0*{code:x};",
        r"&[a-z]{2,4};",
        # As it is, or after backslashes.
        rf"\\{{0,3}}{re.escape(character)}",
    ]
    if character == " ":
        spellings.append("[+]")
    return f"(?i:{'|'.join(spellings)})"
