"""The settings that take some working out from environment variables."""

import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import dj_database_url
from django.core.exceptions import ImproperlyConfigured


def number(name: str, default: int) -> int:
    given = os.environ.get(name, "").strip() or str(default)
    if not (given.isdecimal() and 0 < int(given) < 100_000):
        raise ImproperlyConfigured(f"{name} must be a number, from 1 to 99999.")
    return int(given)


def database(folder: Path) -> dict[str, Any]:
    if not (url := os.environ.get("DATABASE_URL", "").strip()):
        return sqlite(folder / "gptsmith.sqlite3")
    try:
        found = dict(dj_database_url.parse(url))
    except ValueError:
        found = {}
    if "postgresql" not in str(found.get("ENGINE")) or not found["NAME"]:
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgresql://user:password@host:5432/database, with "
            "any special character in the password percent-encoded."
        )
    options: Any = found.get("OPTIONS", {})
    # A frozen worker must not keep the locks on its runs for longer than its leases.
    flags = f"-c idle_in_transaction_session_timeout=10s {options.get('options', '')}"
    pool = {"min_size": 2, "max_size": number("GPTSMITH_CONNECTIONS", 16), "timeout": 20}
    # By this, `restore` tells that another process is using the database.
    name = {"application_name": f"gptsmith {secrets.token_hex(4)}"}
    return found | {
        "ENGINE": "gptsmith.databases.postgresql",
        "OPTIONS": {"connect_timeout": 5, **options, **name, "options": flags, "pool": pool},
    }


def sqlite(path: Path) -> dict[str, Any]:
    options = {
        "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=NORMAL;PRAGMA secure_delete=ON",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
    return {"ENGINE": "gptsmith.databases.sqlite", "NAME": path, "OPTIONS": options}


def storage() -> dict[str, Any]:
    if not (place := os.environ.get("GPTSMITH_S3_BUCKET", "").strip()):
        return {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    bucket, _, folder = place.removeprefix("s3://").strip("/").partition("/")
    # With no size, a file that is opened would be held whole in memory.
    options = {"bucket_name": bucket, "location": folder, "max_memory_size": 2**21}
    return {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}


def redis_url() -> str:
    """REDIS_URL, with its TLS options spelt out so that every Redis client reads them alike.

    Given none, Celery's client checks no certificate.
    """
    url = os.environ.get("REDIS_URL", "").strip()
    address, _, query = url.partition("#")[0].partition("?")
    scheme, _, place = address.partition("://")
    options = dict(parse_qsl(query))
    if scheme.lower() != "rediss":
        if any(name.startswith("ssl_") for name in options):
            raise ImproperlyConfigured("REDIS_URL has ssl_ options, so it must begin rediss://.")
        return url
    return f"rediss://{place}?{urlencode(options | _tls_checks(options))}"


def _tls_checks(options: dict[str, str]) -> dict[str, str]:
    for name in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"):
        if name in options and not os.access(options[name], os.R_OK):
            raise ImproperlyConfigured(f"Cannot read {options[name]}, the {name} in REDIS_URL.")
    certificate = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if certificate not in ("required", "optional", "none"):
        raise ImproperlyConfigured("In REDIS_URL, ssl_cert_reqs must be required or none.")
    host_name = options.get("ssl_check_hostname", "true").lower()
    if certificate == "none" or host_name in ("false", "f", "no", "n", "0"):
        return {"ssl_cert_reqs": certificate, "ssl_check_hostname": "false"}
    return {"ssl_cert_reqs": certificate, "ssl_check_hostname": "true"}


def cache(redis_url: str) -> dict[str, Any]:
    if not redis_url:
        return {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
    return {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": redis_url,
        "KEY_PREFIX": "gptsmith",
        "OPTIONS": {"socket_timeout": 2, "socket_connect_timeout": 2},
    }
