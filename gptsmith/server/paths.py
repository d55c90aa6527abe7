"""The addresses that programs call, to which the rules for pages do not apply."""

HEALTH = "/healthz"


def is_api(path: str) -> bool:
    return path == "/v1" or path.startswith("/v1/")
