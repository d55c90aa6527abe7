"""The address that links start with."""

from django.conf import settings
from django.http import HttpRequest


def remember(url: str) -> None:
    """Notes where the server runs, for commands that print links."""
    (settings.DATA_DIR / "address").write_text(url)


def absolute(path: str, request: HttpRequest | None = None) -> str:
    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL + path
    if request:
        return request.build_absolute_uri(path)
    noted = settings.DATA_DIR / "address"
    return (noted.read_text() if noted.exists() else "http://127.0.0.1:8000") + path
