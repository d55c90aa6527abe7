"""The product in this process, on a scratch data folder. Import this before any of its models."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

import django
from django.core.management import call_command

ROOT = Path(__file__).parent.parent

sys.path.insert(0, str(ROOT))
scratch = Path(tempfile.mkdtemp(prefix="gptsmith-bench-"))
atexit.register(shutil.rmtree, scratch, ignore_errors=True)
os.environ |= {"GPTSMITH_DATA": str(scratch), "DJANGO_SETTINGS_MODULE": "gptsmith.settings"}
django.setup()
call_command("migrate", verbosity=0)
