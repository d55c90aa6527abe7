"""Encryption for the keys and secrets in the database."""

import base64
import hashlib

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.utils.translation import gettext as _


class DecryptionFailed(Exception):
    pass


def seal(value: str) -> str:
    return _fernet().encrypt(value.encode()).decode() if value else ""


def unseal(sealed: str, seconds: int | None = None) -> str:
    try:
        return _fernet().decrypt(sealed, seconds).decode() if sealed else ""
    except (InvalidToken, ValueError):
        raise DecryptionFailed(
            _("The stored key cannot be decrypted, as encryption.key has changed. Enter it again.")
        ) from None


def _fernet() -> Fernet:
    key = hashlib.sha256(settings.ENCRYPTION_KEY.encode()).digest()
    return Fernet(base64.urlsafe_b64encode(key))
