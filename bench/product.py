"""The product in this process, on a scratch data folder. Import this before any of its models."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

import django
from django.core.management import call_command

from tests.support.services import PostgreSQL

# The developer's own database and bucket must not get a benchmark's rows.
for name in ("DATABASE_URL", "REDIS_URL", "GPTSMITH_S3_BUCKET"):
    os.environ.pop(name, None)
if "--postgresql" in sys.argv:
    sys.argv.remove("--postgresql")
    atexit.register((server := PostgreSQL()).__exit__)
    os.environ["DATABASE_URL"] = server.database()

scratch = Path(tempfile.mkdtemp(prefix="gptsmith-bench-"))
atexit.register(shutil.rmtree, scratch, ignore_errors=True)
os.environ |= {"GPTSMITH_DATA": str(scratch), "DJANGO_SETTINGS_MODULE": "gptsmith.settings"}
django.setup()
call_command("migrate", verbosity=0)
