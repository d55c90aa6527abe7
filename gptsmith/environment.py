"""The settings that take some working out from environment variables."""

import os
import secrets
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlencode

import dj_database_url
from django.core.exceptions import ImproperlyConfigured

MAX_NUMBER = 99_999


def number(name: str, default: int, least: int = 1) -> int:
    """The whole number in this environment variable."""
    value = os.environ.get(name, "").strip() or str(default)
    if not (value.isdecimal() and least <= int(value) <= MAX_NUMBER):
        raise ImproperlyConfigured(f"{name} must be a number, from {least} to {MAX_NUMBER}.")
    return int(value)


def database(folder: Path) -> dict[str, Any]:
    """The entry for DATABASES: PostgreSQL if DATABASE_URL is set, else SQLite in this folder."""
    url = os.environ.get("DATABASE_URL", "").strip()
    if url:
        return _postgresql(url)
    return sqlite(folder / "gptsmith.sqlite3")


def _postgresql(url: str) -> dict[str, Any]:
    try:
        parsed = dict(dj_database_url.parse(url))
    except ValueError:
        parsed = {}
    if "postgresql" not in str(parsed.get("ENGINE")) or not parsed["NAME"]:
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgresql://user:password@host:5432/database, with "
            "any special character in the password percent-encoded."
        )
    url_options: Any = parsed.get("OPTIONS", {})
    options = {
        "connect_timeout": 5,
        **url_options,
        # By this, `restore` tells that another process is using the database.
        "application_name": f"gptsmith {secrets.token_hex(4)}",
        # A frozen worker must not keep the locks on its runs for longer than its leases.
        "options": f"-c idle_in_transaction_session_timeout=10s {url_options.get('options', '')}",
        "pool": {"min_size": 2, "max_size": number("GPTSMITH_CONNECTIONS", 16), "timeout": 20},
    }
    return parsed | {"ENGINE": "gptsmith.databases.postgresql", "OPTIONS": options}


def sqlite(path: Path) -> dict[str, Any]:
    """The entry for DATABASES that opens this SQLite file."""
    options = {
        "init_command": "PRAGMA journal_mode=WAL;PRAGMA synchronous=NORMAL;PRAGMA secure_delete=ON",
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
    }
    return {"ENGINE": "gptsmith.databases.sqlite", "NAME": path, "OPTIONS": options}


def storage() -> dict[str, Any]:
    """The entry for STORAGES: S3 if GPTSMITH_S3_BUCKET is set, else the data folder."""
    location = os.environ.get("GPTSMITH_S3_BUCKET", "").strip()
    if not location:
        return {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    bucket, _, folder = location.removeprefix("s3://").strip("/").partition("/")
    # With no size, a file that is opened would be held whole in memory.
    options = {"bucket_name": bucket, "location": folder, "max_memory_size": 2**21}
    return {"BACKEND": "builder.lib.s3.CompatibleS3Storage", "OPTIONS": options}


def redis_url() -> str:
    """REDIS_URL, with its TLS options spelt out so that every Redis client reads them alike.

    Given none, Celery's client checks no certificate.
    """
    url = os.environ.get("REDIS_URL", "").strip()
    address, _, query = url.partition("#")[0].partition("?")
    scheme, _, location = address.partition("://")
    options = dict(parse_qsl(query))
    if scheme.lower() != "rediss":
        if any(name.startswith("ssl_") for name in options):
            raise ImproperlyConfigured("REDIS_URL has ssl_ options, so it must begin rediss://.")
        return url
    return f"rediss://{location}?{urlencode(options | _tls_options(options))}"


def _tls_options(options: dict[str, str]) -> dict[str, str]:
    for name in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"):
        if name in options and not os.access(options[name], os.R_OK):
            raise ImproperlyConfigured(f"Cannot read {options[name]}, the {name} in REDIS_URL.")
    requirement = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if requirement not in ("required", "optional", "none"):
        raise ImproperlyConfigured("In REDIS_URL, ssl_cert_reqs must be required or none.")
    check_hostname = options.get("ssl_check_hostname", "true").lower()
    if requirement == "none" or check_hostname in ("false", "f", "no", "n", "0"):
        return {"ssl_cert_reqs": requirement, "ssl_check_hostname": "false"}
    return {"ssl_cert_reqs": requirement, "ssl_check_hostname": "true"}


def cache(redis_url: str) -> dict[str, Any]:
    """The entry for CACHES: Redis if there is one, else this process's memory."""
    if not redis_url:
        return {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}
    return {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": redis_url,
        "KEY_PREFIX": "gptsmith",
        "OPTIONS": {"socket_timeout": 2, "socket_connect_timeout": 2},
    }
