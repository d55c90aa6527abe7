"""Merges the strings marked under the current folder into the catalogue in the folder given."""

import re
import sys
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command


def extract(locale: Path) -> None:
    # The product's own settings would create a data folder, and want a catalogue for each app.
    settings.configure(LOCALE_PATHS=[locale])
    django.setup()
    call_command(
        "makemessages",
        locale=["zh_Hans"],
        # A locale folder that is not ignored gets written to, whichever one was given.
        ignore_patterns=["bench", "dist", "docs", "examples", "locale", "tests"],
        no_location=True,
        no_obsolete=True,
        no_wrap=True,
        verbosity=0,
    )
    # A date would change the file on every run.
    for path in locale.glob("*/LC_MESSAGES/django.po"):
        path.write_bytes(re.sub(rb'"POT-Creation-Date: .*\n', b"", path.read_bytes()))


if __name__ == "__main__":
    extract(Path(sys.argv[1]))
