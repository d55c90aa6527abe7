"""The product's settings, on a scratch data folder and deaf to the developer's environment."""

import atexit
import os

from tests.support.launcher import SETTING_PREFIXES
from tests.support.processes import scratch_folder
from tests.support.services import PostgreSQL

for name in list(os.environ):
    if name.startswith((*SETTING_PREFIXES, "AWS_")):
        del os.environ[name]
scratch = scratch_folder()
os.environ |= {"GPTSMITH_DATA": str(scratch), "GPTSMITH_MODELS": f"{scratch}/models"}
os.environ["HF_HUB_OFFLINE"] = "1"
# The tests start the product some hundred times.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

# `make test DATABASE=postgresql` has every test, and every server that one starts, use this.
POSTGRESQL = None
if os.environ.get("TEST_DATABASE") == "postgresql":
    POSTGRESQL = PostgreSQL(durable=False)
    atexit.register(POSTGRESQL.close)
    os.environ["DATABASE_URL"] = POSTGRESQL.database()
    os.environ["DATABASE_URL"] = POSTGRESQL.database()

from gptsmith.settings import *  # noqa: E402, F403
from gptsmith.settings import DATABASES  # noqa: E402

if not os.environ.pop("DATABASE_URL", None):
    # A file, as runs use the database from several threads.
    DATABASES["default"]["TEST"] = {"NAME": f"{scratch}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
PRIVATE_HOSTS = ["127.0.0.1"]
