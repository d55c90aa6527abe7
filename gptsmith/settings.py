"""Django's settings. Whatever an admin can change here comes from an environment variable."""

import logging
import os
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from gptsmith import data_folder, environment

# A wheel carries templates, static files and examples inside this package; a checkout, beside it.
_package = Path(__file__).resolve().parent
ASSETS_DIR = _package if (_package / "templates").is_dir() else _package.parent
DATA_DIR = data_folder.locate()
MODELS_DIR = data_folder.model_cache()

SECRET_KEY = data_folder.key(DATA_DIR / "signing.key")
ENCRYPTION_KEY = data_folder.key(DATA_DIR / "encryption.key")

# The SDKs would send whatever these hold to every server, so they never get to see them.
_hidden = {
    name: os.environ.pop(name)
    for name in list(os.environ)
    if name.startswith(("OPENAI_", "ANTHROPIC_"))
}
ENVIRONMENT_MODEL = os.environ.get("GPTSMITH_MODEL", "").strip()
ENVIRONMENT_API = os.environ.get("GPTSMITH_MODEL_API", "").strip().lower() or "chat"
_vendor = "anthropic" if ENVIRONMENT_API == "anthropic" else "openai"
ENVIRONMENT_BASE_URL = _hidden.get("OPENAI_BASE_URL", "").strip() or f"https://api.{_vendor}.com/v1"
ENVIRONMENT_API_KEY = _hidden.get("OPENAI_API_KEY", "").strip()

PRIVATE_HOSTS = os.environ.get("GPTSMITH_PRIVATE_HOSTS", "").replace(",", " ").split()
SANDBOXES = environment.number("GPTSMITH_SANDBOXES", 4)
# The least time between two requests to a site that is being read.
CRAWL_PAUSE = environment.number("GPTSMITH_CRAWL_PAUSE_MS", 250, least=0) / 1000
VISITOR_DAYS = environment.number("GPTSMITH_VISITOR_DAYS", 90)
REDIS_URL = environment.redis_url()

PUBLIC_URL = os.environ.get("GPTSMITH_URL", "").strip().rstrip("/")
_public = urlsplit(PUBLIC_URL)
if PUBLIC_URL and (_public.scheme not in ("http", "https") or not _public.hostname or _public.path):
    raise ImproperlyConfigured(
        f"GPTSMITH_URL must look like https://gpt.example.com, with no path. It is {PUBLIC_URL}"
    )

DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if _public.hostname:
    ALLOWED_HOSTS.append(f"[{_public.hostname}]" if ":" in _public.hostname else _public.hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL.lower()]
if _public.scheme == "https":
    SESSION_COOKIE_SECURE = True
    CSRF_COOKIE_SECURE = True
    SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    # gptsmith/server/hosts.py decides for these.
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^v1(/|$)"]
    # Too short for browsers' preload lists to accept, so it can always be taken back.
    SECURE_HSTS_SECONDS = 30 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SECURE_HSTS_PRELOAD = True

# Browsers share cookies between all the ports of localhost.
SESSION_COOKIE_NAME = "gptsmith_session"
CSRF_COOKIE_NAME = "gptsmith_csrf"
CSRF_FAILURE_VIEW = "gptsmith.views.csrf_failure"

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "django_htmx",
    "gptsmith",
    "builder.ledger",
    "gptsmith.once",
    "builder.accounts",
    "builder.providers",
    "builder.functions",
    "builder.knowledge",
    "builder.gpts",
    "runs.tools",
    "runs.engine",
    "runs.chat",
    "runs.checks",
    "runs.api",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "runs.chat.embed_middleware.EmbeddedChat",
    "gptsmith.middleware.ContentSecurityPolicy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "gptsmith.server.hosts.HostCheck",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "gptsmith.middleware.SignInRequired",
    # Above the messages, so that a reply that is given again has them too.
    "gptsmith.once.middleware.SubmitOnce",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "gptsmith.middleware.Outages",
]

ROOT_URLCONF = "gptsmith.urls"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "gptsmith.icons",
                "gptsmith.once.tags",
            ],
        },
    }
]
FORM_RENDERER = "gptsmith.forms.Renderer"

DATABASES = {"default": environment.database(DATA_DIR)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = "sign_in"
LOGOUT_REDIRECT_URL = "sign_in"
LOGIN_REDIRECT_URL = "home"
PASSWORD_RESET_TIMEOUT = 24 * 3600

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
STORAGES = {
    "default": environment.storage(),
    "staticfiles": {"BACKEND": "gptsmith.server.static_files.VersionedStaticFiles"},
}
MEDIA_ROOT = DATA_DIR / "files"
FILE_UPLOAD_PERMISSIONS = 0o600
# An API request can carry pictures and files, in base64.
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20
# A tick box or two for each operation of a large API.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

# The cache holds only counts that last a minute or less.
CACHES = {"default": environment.cache(REDIS_URL)}

CELERY_BROKER_URL = REDIS_URL or "memory://localhost"
CELERY_BROKER_TRANSPORT = None if REDIS_URL else "gptsmith.server.broker:Transport"
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "global_keyprefix": "gptsmith:",
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "max_retries": 0,
}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# The sweep sends a lost message again, so a request need not wait for a broker that is down.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_RESULT_BACKEND_THREAD_SAFE = True
QUEUES = ("chats", "ingest", "checks")
CELERY_TASK_DEFAULT_QUEUE = "chats"
CELERY_TASK_ROUTES = {
    "builder.*": {"queue": "ingest"},
    "gptsmith.cleanup.*": {"queue": "ingest"},
    "runs.checks.*": {"queue": "checks"},
}
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

logging.captureWarnings(True)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"class": "builder.lib.logs.Formatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    # A 404's warning would write the secret of a mistyped link to the log.
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        "runs": {"level": "INFO"},
        # The error page tells whoever asked what to set.
        "django.security.DisallowedHost": {"level": "CRITICAL"},
        # It names these limits too.
        "django.security.TooManyFilesSent": {"level": "CRITICAL"},
        "django.security.TooManyFieldsSent": {"level": "CRITICAL"},
        "django.security.RequestDataTooBig": {"level": "CRITICAL"},
        # The MCP client's faults come back to us too, and its log would have them unredacted.
        "mcp": {"level": "CRITICAL"},
    },
}
