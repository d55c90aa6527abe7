import signal
import subprocess
import sys
import zipfile

import pytest

from gptsmith.backups import create, partials
from tests.support.processes import ROOT, eventually

# The real command, which waits for a line of input when it is about to pack.
HELD_BACKUP = """
import sys, django
django.setup()
from gptsmith import cli
from gptsmith.backups import create
pack = create._pack
create._pack = lambda *args: (print("packing", flush=True), input(), pack(*args))
cli.main()
"""


@pytest.fixture
def running(app):
    """A backup to `out/a.zip` that is under way."""
    (app.folder / "out").mkdir()
    (app.folder / "out/a.zip").write_text("yesterday")
    line = [sys.executable, "-c", HELD_BACKUP, "backup", "out/a.zip"]
    env = app.env | {"PYTHONPATH": str(ROOT), "DJANGO_SETTINGS_MODULE": "gptsmith.settings"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, env=env, cwd=app.folder, **pipes) as process:
        assert process.stdout.readline() == "packing\n"
        assert len(left(app)) == 2
        yield process
        process.kill()


def left(app):
    return [*app.folder.glob("out/*.partial"), *app.data.glob("*.partial")]


def test_sigterm_leaves_nothing(app, running):
    running.terminate()
    assert running.wait() == 128 + signal.SIGTERM
    assert not left(app)
    assert (app.folder / "out/a.zip").read_text() == "yesterday"


def test_after_sigkill_the_next_backup_clears_up_wherever_it_writes(app, running):
    running.kill()
    running.wait()
    (others := app.folder / "out/download.partial").touch()
    assert app.command("backup", "b.zip").returncode == 0
    assert left(app) == [others]


def test_after_sigkill_the_server_clears_up(app, running):
    app.serve()
    assert len(left(app)) == 2
    running.kill()
    eventually(lambda: not left(app))


def test_a_backup_that_is_running_is_left_alone(app, running):
    create.remove_abandoned(app.data)
    # As a backup of another data folder would, which shares no lock with this one.
    with partials.replacing(app.folder / "out/other.zip") as file:
        file.write(b"other")
    assert len(left(app)) == 2
    running.communicate("\n")
    assert running.returncode == 0
    assert not left(app)
    assert create.MANIFEST in zipfile.ZipFile(app.folder / "out/a.zip").namelist()
