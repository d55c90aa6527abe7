"""The product's settings, on a scratch data folder and deaf to the developer's environment."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith(("GPTSMITH_", "OPENAI_")) or name in ("REDIS_URL", "DATABASE_URL"):
        del os.environ[name]
scratch = tempfile.mkdtemp(prefix="gptsmith-tests-")
atexit.register(shutil.rmtree, scratch, ignore_errors=True)
os.environ |= {"GPTSMITH_DATA": scratch, "GPTSMITH_MODELS": f"{scratch}/models"}
os.environ["HF_HUB_OFFLINE"] = "1"

from gptsmith.settings import *  # noqa: E402, F403
from gptsmith.settings import DATABASES  # noqa: E402

# A file, as runs use the database from several threads.
DATABASES["default"]["TEST"] = {"NAME": f"{scratch}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
PRIVATE_HOSTS = ["127.0.0.1"]
