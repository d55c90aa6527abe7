"""Each Redis client against a real server with TLS."""

import asyncio
from contextlib import aclosing

import pytest
import redis
from celery import Celery
from django.core.cache.backends.redis import RedisCache
from django.core.exceptions import ImproperlyConfigured
from kombu.exceptions import OperationalError

from gptsmith import environment
from runs.engine.live.events import Changed
from runs.engine.live.redis_bus import RedisBus
from tests.support import services
from tests.support.product import Visitor, needs
from tests.support.servers import say


@pytest.fixture(scope="module")
def server(processes):
    needs("redis-server", "openssl")
    with services.TlsRedis() as running:
        yield running


@pytest.fixture
def read(monkeypatch):
    def as_setting(url):
        monkeypatch.setenv("REDIS_URL", url)
        return environment.redis_url()

    return as_setting


def broker_connects(url):
    with Celery(broker=url, set_as_current=False).connection_for_write() as connection:
        try:
            return connection.ensure_connection(max_retries=0).default_channel.client.ping()
        except OperationalError as error:
            assert "CERTIFICATE_VERIFY_FAILED" in str(error)
            return False


def cache_connects(url):
    """The health check and the limit on a key's requests use this."""
    options = environment.cache(url)
    try:
        return RedisCache(options["LOCATION"], options).get("absent", True)
    except redis.ConnectionError as error:
        assert "CERTIFICATE_VERIFY_FAILED" in str(error)
        return False


def follower_connects(url):
    async def first_batch():
        async with aclosing(RedisBus(url).follow("run")) as batches:
            return await anext(batches)

    return bool(asyncio.run(first_batch()))


@pytest.mark.parametrize(
    ("url", "connects"),
    [
        ("rediss://127.0.0.1:{port}", False),
        ("REDISS://127.0.0.1:{port}/0", False),
        ("rediss://localhost:{port}?ssl_ca_certs={ca}", False),
        ("rediss://127.0.0.1:{port}?ssl_ca_certs={ca}", True),
        ("rediss://127.0.0.1:{port}/0?ssl_ca_certs={ca}&ssl_cert_reqs=CERT_REQUIRED", True),
        ("rediss://localhost:{port}?ssl_ca_certs={ca}&ssl_check_hostname=0", True),
        ("rediss://127.0.0.1:{port}?ssl_cert_reqs=none", True),
    ],
)
def test_every_client_checks_the_certificate_and_the_host(server, read, url, connects):
    RedisBus(server.url).publish("run", Changed())
    url = read(url.format(port=server.port, ca=server.certificate))
    problem = RedisBus(url).problem()
    if connects:
        assert not problem
    else:
        assert "?ssl_ca_certs=" in problem
    assert broker_connects(url) == connects
    assert cache_connects(url) == connects
    assert follower_connects(url) == connects


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("rediss://127.0.0.1?ssl_ca_certs=/no/such.pem", "Cannot read /no/such.pem"),
        ("rediss://127.0.0.1?ssl_cert_reqs=requierd", "required or none"),
        ("redis://127.0.0.1?ssl_cert_reqs=required", "must begin rediss://"),
    ],
)
def test_a_mistake_in_the_options_is_named(read, url, complaint):
    with pytest.raises(ImproperlyConfigured, match=complaint):
        read(url)


def test_the_server_starts_only_once_it_trusts_redis(app, server, model_server):
    app.use(model_server).env["REDIS_URL"] = f"rediss://:hunter2@127.0.0.1:{server.port}"
    [line] = app.command("serve", "--port", app.port).stderr.splitlines()
    assert "certificate" in line
    assert "ssl_ca_certs" in line
    assert "hunter2" not in line
    app.env["REDIS_URL"] = server.url
    visitor = Visitor(app.serve().share())
    model_server.will(say("Over TLS"))
    visitor.send("Hello")
    assert "Over TLS" in visitor.follow()
    assert "insecure" not in app.log
