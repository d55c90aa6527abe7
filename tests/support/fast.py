"""The pytest plugin behind `make test-fast`, which runs only tests that start no process.

A test has the `processes` mark if it uses one of PROCESS_FIXTURES, even through another fixture.
One that starts a process in another way, as highlighting code does, needs the mark by hand. With
`--fast`, such a test fails if it lacks the mark. The few tests that compute for seconds have the
`heavy` mark, and are left out too.
"""

import platform
import sys
from unittest.mock import patch

import pytest

from tests.support.inline_reader import InlineReader

PROCESS_FIXTURES = {
    "app",
    "site",
    "chromium",
    "postgresql",
    "redis_server",
    "sandboxed",
    "processes",
}
LEFT_OUT_MARKS = ("processes", "heavy")
# Python's audit events for the start of a process.
START_EVENTS = {"subprocess.Popen", "os.fork", "os.forkpty", "os.posix_spawn", "os.system"}
ADVICE = (
    "This test tried to start a process, which `make test-fast` does not allow. Mark it with "
    "@pytest.mark.processes, or have the fixture that starts it take the `processes` fixture."
)


def pytest_addoption(parser):
    parser.addoption(
        "--fast", action="store_true", help="only the light tests that start no process"
    )


def pytest_configure(config):
    if config.getoption("fast"):
        config.pluginmanager.register(ProcessGuard())


@pytest.fixture(scope="session")
def processes():
    """A fixture takes this one to say that it starts a process, which marks its tests."""


# The marks must be there before `-m` selects by them.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if PROCESS_FIXTURES.intersection(item.fixturenames):
            item.add_marker("processes")


class ProcessGuard:
    """Leaves out the marked tests, and fails any other that tries to start a process."""

    def __init__(self):
        self._is_testing = False
        self._attempts = []
        # The OpenAI SDK asks for this, and the first time it runs `uname`.
        platform.platform()
        sys.addaudithook(self._refuse_processes)

    def _refuse_processes(self, event, args):
        if event in START_EVENTS and self._is_testing:
            self._attempts.append(f"{event}{args[:2]}")
            raise RuntimeError(ADVICE)

    def pytest_collection_modifyitems(self, config, items):
        kept = []
        left_out = []
        for item in items:
            if any(item.get_closest_marker(mark) for mark in LEFT_OUT_MARKS):
                left_out.append(item)
            else:
                kept.append(item)
        config.hook.pytest_deselected(items=left_out)
        items[:] = kept

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self):
        # Many tests add a file in passing, or open the editor, which tries out the sandbox.
        with (
            patch("builder.knowledge.ingest.ChildProcess", InlineReader),
            patch("builder.knowledge.datatables.readings.ChildProcess", InlineReader),
            patch("builder.sandbox.selftest.fault", lambda: ""),
        ):
            self._is_testing = True
            try:
                return (yield)
            finally:
                self._is_testing = False

    # The product catches many errors, so the refusal alone might not fail the test.
    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self):
        report = yield
        if self._attempts:
            report.outcome = "failed"
            report.longrepr = f"{ADVICE}\n{self._attempts[0]}"
            self._attempts.clear()
        return report
