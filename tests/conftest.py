import os
import shutil
import socket
import threading

import pytest
import uvicorn
from django.utils import translation
from playwright.sync_api import expect, sync_playwright

from builder.accounts.models import User
from builder.providers import client as model_client
from builder.providers.models import Connection
from builder.sandbox import selftest
from tests.support import services
from tests.support.oauth_server import OAuthServer
from tests.support.processes import eventually
from tests.support.product import PASSWORD, App, needs
from tests.support.servers import Api, ModelServer


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"No test may skip in CI: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def _quick_retries(monkeypatch):
    monkeypatch.setattr(model_client, "PAUSES", (0, 0))


@pytest.fixture(autouse=True)
def _in_english():
    """A request through the test client leaves its language active."""
    translation.deactivate()


@pytest.fixture(autouse=True)
def _own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "media"


@pytest.fixture
def api():
    with Api() as server:
        yield server


@pytest.fixture
def model_server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def model(model_server, transactional_db):
    """The scripted server, set up as the default model."""
    Connection.objects.create(name="Test", base_url=model_server.base_url).add_model("scripted")
    return model_server


@pytest.fixture
def owner(transactional_db, client):
    """A user, for whom `client` is signed in."""
    user = User.objects.create_user("owner", password=PASSWORD)
    client.force_login(user)
    return user


@pytest.fixture
def admin(owner):
    owner.is_staff = True
    owner.save()
    return owner


@pytest.fixture
def app(tmp_path):
    running = App(tmp_path)
    yield running
    running.close()
    assert "Traceback" not in running.log, running.log


@pytest.fixture
def redis_server():
    needs("redis-server")
    with services.Redis() as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    return redis_server.url


@pytest.fixture
def postgresql():
    needs("initdb")
    with services.PostgreSQL(durable=False) as server:
        yield server


# Playwright keeps an event loop running, beside which Django refuses the database. So the
# browser lasts for one module, and browser tests reach the product over HTTP only.
@pytest.fixture(scope="module")
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on the PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def new_page(chromium):
    """Opens a page for a new person. A script error or a blocked resource fails the test."""
    contexts, faults = [], []

    def note(message):
        if "Content Security Policy" in message.text or "htmx:oob" in message.text:
            faults.append(message.text)

    def open_page(**options):
        contexts.append(context := chromium.new_context(**options))
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("console", note)
        return context.new_page()

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def asgi():
    """Serves an application on loopback, and gives its address."""
    servers = []

    def serve(application):
        listener = socket.create_server(("127.0.0.1", 0))
        config = uvicorn.Config(
            application, log_config=None, ws="none", timeout_graceful_shutdown=1
        )
        servers.append(server := uvicorn.Server(config))
        threading.Thread(target=server.run, args=([listener],), daemon=True).start()
        eventually(lambda: server.started)
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    yield serve
    for server in servers:
        server.should_exit = True


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("OAUTHLIB_INSECURE_TRANSPORT", "1")
    with OAuthServer() as server:
        yield server


@pytest.fixture(scope="session")
def sandboxed():
    if fault := selftest.fault():
        pytest.skip(f"there can be no sandbox here: {fault}")
