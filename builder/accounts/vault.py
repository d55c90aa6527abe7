"""Encryption for the keys and secrets in the database."""

import base64
import hashlib

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.translation import gettext as _


class DecryptionFailed(Exception):
    """A sealed value is damaged, too old, or was sealed with another key."""


def seal(value: str) -> str:
    """Encrypts a value. An empty one stays empty."""
    if not value:
        return ""
    return _fernet().encrypt(value.encode()).decode()


def unseal(sealed: str, seconds: int | None = None) -> str:
    """Decrypts a value, or raises DecryptionFailed. With `seconds`, it must be no older."""
    if not sealed:
        return ""
    try:
        return _fernet().decrypt(sealed, ttl=seconds).decode()
    except (InvalidToken, ValueError):
        raise DecryptionFailed(
            _("The stored key cannot be decrypted, as encryption.key has changed. Enter it again.")
        ) from None


def _fernet() -> Fernet:
    key = hashlib.sha256(settings.ENCRYPTION_KEY.encode()).digest()
    return Fernet(base64.urlsafe_b64encode(key))
