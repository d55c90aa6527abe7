"""The product in this process, on a scratch data folder. Import this before any of its models."""

import atexit
import os
import sys

import django
from django.core.management import call_command

from tests.support.launcher import Launcher
from tests.support.services import PostgreSQL

# The developer's own database and bucket must not get a benchmark's rows.
for name in ("DATABASE_URL", "REDIS_URL", "GPTSMITH_S3_BUCKET"):
    os.environ.pop(name, None)

# It runs commands on the same data as this process has.
launcher = Launcher()
scratch = launcher.folder
if "--postgresql" in sys.argv:
    sys.argv.remove("--postgresql")
    postgresql = PostgreSQL()
    atexit.register(postgresql.close)
    os.environ["DATABASE_URL"] = launcher.env["DATABASE_URL"] = postgresql.database()

os.environ |= {"GPTSMITH_DATA": str(launcher.data), "DJANGO_SETTINGS_MODULE": "gptsmith.settings"}
django.setup()
call_command("migrate", verbosity=0)
