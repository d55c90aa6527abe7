import os
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from gptsmith import datafolder

# A wheel carries templates, static files and examples inside this package; a checkout, beside it.
_package = Path(__file__).resolve().parent
ASSETS_DIR = _package if (_package / "templates").is_dir() else _package.parent
DATA_DIR = datafolder.locate()
MODELS_DIR = datafolder.model_cache()

SECRET_KEY = datafolder.key(DATA_DIR / "signing.key")
ENCRYPTION_KEY = datafolder.key(DATA_DIR / "encryption.key")

# The SDK would send whatever OPENAI_* holds to every server, so it never gets to see them.
_openai = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("OPENAI_")}
ENVIRONMENT_MODEL = os.environ.get("GPTSMITH_MODEL", "").strip()
ENVIRONMENT_BASE_URL = _openai.get("OPENAI_BASE_URL", "").strip() or "https://api.openai.com/v1"
ENVIRONMENT_API_KEY = _openai.get("OPENAI_API_KEY", "").strip()

ENVIRONMENT_API = os.environ.get("GPTSMITH_MODEL_API", "").strip().lower() or "chat"
if ENVIRONMENT_API not in ("chat", "responses"):
    raise ImproperlyConfigured("GPTSMITH_MODEL_API must be chat or responses.")
PRIVATE_HOSTS = os.environ.get("GPTSMITH_PRIVATE_HOSTS", "").replace(",", " ").split()
_sandboxes = os.environ.get("GPTSMITH_SANDBOXES", "").strip() or "4"
if not (_sandboxes.isdecimal() and (SANDBOXES := int(_sandboxes))):
    raise ImproperlyConfigured("GPTSMITH_SANDBOXES must be a number, 1 or more.")
REDIS_URL = os.environ.get("REDIS_URL", "")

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
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_REDIRECT_EXEMPT = [r"^healthz$"]
    # Too short for browsers' preload lists to accept, so it can always be taken back.
    SECURE_HSTS_SECONDS = 30 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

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
    "servestatic",
    "gptsmith",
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
    "runs.chat.embedding.Embedded",
    "gptsmith.middleware.ContentSecurityPolicy",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "gptsmith.middleware.SignInRequired",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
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
            ],
        },
    }
]
FORM_RENDERER = "gptsmith.forms.Renderer"

if os.environ.get("DATABASE_URL"):
    raise ImproperlyConfigured("DATABASE_URL is set, but this version runs on SQLite only.")
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "gptsmith.sqlite3",
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON",
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        },
    }
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign_in"
LOGIN_REDIRECT_URL = "home"
PASSWORD_RESET_TIMEOUT = 24 * 3600

LANGUAGE_CODE = "en"
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
TIME_ZONE = "UTC"

STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS_DIR / "static"]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_MAX_AGE = 0
MEDIA_ROOT = DATA_DIR / "files"
FILE_UPLOAD_PERMISSIONS = 0o600
# An API request can carry pictures and files, in base64.
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20
# A tick box or two for each operation of a large API.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000

CELERY_BROKER_URL = REDIS_URL or "memory://localhost"
CELERY_BROKER_TRANSPORT_OPTIONS = {} if REDIS_URL else {"polling_interval": 0.01}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
# The sweep sends a lost message again, so a request need not wait for a broker that is down.
CELERY_TASK_PUBLISH_RETRY = False
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_DEFAULT_QUEUE = "gptsmith"
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    # A 404's warning would write the secret of a mistyped link to the log.
    "loggers": {
        "django": {"handlers": [], "level": "ERROR"},
        # The error page tells whoever asked what to set.
        "django.security.DisallowedHost": {"level": "CRITICAL"},
        # Its faults come back to us too, and its log would have them unredacted.
        "mcp": {"level": "CRITICAL"},
    },
}
