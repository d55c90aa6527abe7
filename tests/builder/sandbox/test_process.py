import random
import shutil
import subprocess
import sys
import time
import zoneinfo
from contextlib import closing
from pathlib import Path

import numpy
import pytest

from builder.sandbox import folder, process, selftest
from builder.sandbox.output import OutputReader
from builder.sandbox.process import Limits, Sandbox
from tests.support.processes import ROOT, eventually

pytestmark = pytest.mark.usefixtures("sandboxed")


@pytest.fixture
def sandbox():
    with closing(Sandbox([])) as made:
        yield made


def test_the_sandbox_works_as_a_notebook_does(sandbox):
    assert sandbox.run("a = 2\nprint('灯')\na * 3").output == "灯\n6\n"
    failed = sandbox.run("import json\njson.loads(a)")
    assert not failed.succeeded
    assert "line 2, in <module>\n    json.loads(a)" in failed.output
    assert "site-packages" not in failed.output
    assert sandbox.run("exit()").succeeded
    assert sandbox.run("a").output == "2\n"
    assert sandbox.run("import os; os._exit(0)").ended
    assert "NameError" in sandbox.run("a").output


def test_code_may_replace_the_streams(sandbox):
    sandbox.run("import io, sys")
    for stream in (
        "io.TextIOWrapper(sys.stdout.buffer, encoding='utf-8')",
        "io.TextIOWrapper(sys.stdout.detach(), encoding='utf-8')",
        "open(sys.stdout.fileno(), 'w')",
    ):
        assert sandbox.run(f"sys.stdout = {stream}; print('灯')").output == "灯\n"
        assert sandbox.run("print(1); print(2, file=sys.stderr)").output == "1\n2\n"
    assert "ZeroDivisionError" in sandbox.run("sys.stdout.close(); 1 / 0").output


def test_the_usual_libraries_work(sandbox):
    code = """
import asyncio, pickle, shutil, sqlite3, tempfile, zoneinfo, numpy, pandas, PIL.Image
from concurrent.futures import ThreadPoolExecutor
class Point: pass
pickle.dumps(Point()), tempfile.NamedTemporaryFile(), zoneinfo.ZoneInfo("UTC")
sqlite3.connect("a.db").execute("create table t (a)")
asyncio.run(asyncio.to_thread(PIL.Image.new("L", (1, 1)).save, "a.png"))
pandas.DataFrame({"a": numpy.linalg.inv(numpy.eye(2))[0]}).to_excel("a.xlsx")
pandas.read_excel(shutil.copy2("a.xlsx", "b.xlsx")).a.tolist()
"""
    assert sandbox.run(code).output == "[1, 0]\n"


@pytest.fixture
def own_time_zones(tmp_path):
    """Python's time zones are in a folder of its own, as under conda. Only that has Lamp/Town."""
    before = zoneinfo.TZPATH
    zones = tmp_path / "share/zoneinfo"
    (zones / "Lamp").mkdir(parents=True)
    system = next(Path(path) for path in before if Path(path, "UTC").exists())
    shutil.copy(system / "UTC", zones)
    shutil.copy(system / "Asia/Shanghai", zones / "Lamp/Town")
    zoneinfo.reset_tzpath([str(zones)])
    yield zones
    zoneinfo.reset_tzpath(before)


def test_time_zones_are_read_from_wherever_python_keeps_them(own_time_zones, sandbox):
    code = "import pandas; print(pandas.Timestamp('2024-07-01', tz='UTC').tz_convert('Lamp/Town'))"
    assert sandbox.run(code).output == "2024-07-01 08:00:00+08:00\n"
    listed = sandbox.run("import zoneinfo; 'Lamp/Town' in zoneinfo.available_timezones()")
    assert listed.output == "True\n"


def test_what_lies_beside_the_time_zones_stays_closed(own_time_zones, sandbox):
    neighbour = own_time_zones.with_name("notes.txt")
    neighbour.write_text("canary")
    assert "PermissionError" in sandbox.run(f"open({str(neighbour)!r})").output


def test_figures_are_saved_once_and_draw_chinese_whatever_font_is_named(sandbox):
    code = """
import tempfile, warnings, matplotlib.pyplot as plt
warnings.simplefilter("error")
plt.rcParams["font.sans-serif"] = ["SimHei"]
plt.bar(["一月", "營收"], [1, -2]); plt.show()
plt.plot([1]); plt.savefig("line.png"); plt.show()
plt.plot([1]); plt.savefig(tempfile.gettempdir() + "/unseen.png"); plt.show()
_ = plt.plot([2])
"""
    assert sandbox.run(code).output == ""
    assert sorted(folder.files(sandbox.folder)) == [*(f"figure-{n}.png" for n in "123"), "line.png"]


def test_wall_time_is_limited():
    with closing(Sandbox([], Limits(seconds=1))) as sandbox:
        assert "more than 1 seconds" in sandbox.run("import time; time.sleep(60)").ended


def test_threads_stand_still_between_calls(sandbox):
    sandbox.run("import threading; threading.Timer(0.2, open, ['late', 'w']).start()")
    time.sleep(0.5)
    assert not folder.files(sandbox.folder)
    sandbox.run("import time; time.sleep(0.5)")
    assert list(folder.files(sandbox.folder)) == ["late"]


def test_a_private_folder_among_the_libraries_cannot_be_read(sandbox):
    inside = Path(numpy.__file__).parent / "version.py"
    code = f"import PIL; open({str(inside)!r})"
    with closing(Sandbox([inside.parent])) as guarded:
        assert sandbox.run(code).succeeded
        assert "PermissionError" in guarded.run(code).output


def test_it_dies_with_the_server_and_its_folder_goes_later(tmp_path, monkeypatch):
    code = (
        "from builder.sandbox.process import Sandbox; import os; s = Sandbox([])\n"
        "s.run('import os; print(os.getpid())\\nwhile 1: pass', "
        "say=lambda t: (print(t, flush=True), os._exit(0)))"
    )
    pid = int(
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=ROOT, env={"TMPDIR": str(tmp_path)}
        )
    )
    listed = ["ps", "-o", "stat=", "-p", str(pid)]
    eventually(lambda: subprocess.run(listed, capture_output=True).stdout[:1] in (b"", b"Z"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with closing(Sandbox([])) as living:
        process.remove_abandoned()
        assert list(tmp_path.iterdir()) == [living.folder.parent]


def test_collecting_follows_no_link(tmp_path):
    (top := tmp_path / "top").mkdir()
    (tmp_path / "secret").write_text("canary")
    (top / "file").symlink_to(tmp_path / "secret")
    (top / "folder").symlink_to(tmp_path)
    assert folder.files(top) == {}
    assert (top / "folder/secret").read_text() == "canary"
    for name in ("file", "folder/secret"):
        with pytest.raises(OSError):
            folder.open_file(top, name)


@pytest.mark.parametrize(
    ("part", "named"), [("_confine_files", "reading"), ("_confine_calls", "UDP")]
)
def test_the_self_test_notices_a_guard_that_does_nothing(monkeypatch, part, named):
    monkeypatch.setattr(
        process, "START", process.START.replace("c.main", f"c.jail.{part} = lambda *a: 0; c.main")
    )
    monkeypatch.setattr(selftest, "_passed", False)
    assert named in selftest.fault()


@pytest.mark.parametrize("seed", range(30))
def test_output_is_the_same_however_it_is_cut(seed):
    chance = random.Random(seed)
    text = "".join(chance.choices("a灯\0\n", k=chance.choice([0, 30, 40_000])))
    output = OutputReader(lambda text: None)
    data = f"{text}{output.mark}1".encode()
    while data:
        size = chance.choice([1, 3, 5000])
        assert not output.verdict
        output.add(data[:size])
        data = data[size:]
    kept = (
        text
        if len(text) <= 20_000
        else f"{text[:10_000]}\n[Output was left out here.]\n{text[-10_000:]}"
    )
    assert output.text == kept.replace("\0", "")
    assert output.verdict == "1"
