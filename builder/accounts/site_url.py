"""The address that links start with."""

from django.conf import settings
from django.http import HttpRequest

# The file in the data folder that says where the server last ran.
ADDRESS_FILE = "address"
DEFAULT_URL = "http://127.0.0.1:8000"


def save_server_url(url: str) -> None:
    """Notes where the server runs, for commands that print links."""
    (settings.DATA_DIR / ADDRESS_FILE).write_text(url)


def absolute(path: str, request: HttpRequest | None = None) -> str:
    """The full address of a path: by GPTSMITH_URL, else the request, else where the server ran."""
    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL + path
    if request:
        return request.build_absolute_uri(path)
    address_file = settings.DATA_DIR / ADDRESS_FILE
    if address_file.exists():
        return address_file.read_text() + path
    return DEFAULT_URL + path
