"""What can be checked of the Dockerfile and compose.yaml without a Docker engine."""

import os
import re
import subprocess
from importlib.metadata import distributions

import pytest
import yaml

from gptsmith import environment
from tests.support.processes import ROOT
from tests.support.product import needs

COMPOSE = (ROOT / "compose.yaml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]
# Debian's smallest system has these: the C library's, and those that apt itself needs.
IN_THE_BASE_IMAGE = re.compile(
    r"(ld-linux.*|lib(c|dl|m|pthread|resolv|rt|util|gcc_s|stdc\+\+|z))\.so"
)
DEBIAN_PACKAGES = {"libgomp.so.1": "libgomp1"}


def libraries_in_wheels():
    """The shared libraries of the installed packages that requirements.txt names."""
    pinned = re.findall(r"(?m)^([\w.-]+)==", (ROOT / "requirements.txt").read_text())
    files = [file for name in pinned for found in distributions(name=name) for file in found.files]
    return [file.locate() for file in files if re.search(r"\.so(\.\w+)*$", file.name)]


@pytest.mark.processes
def test_the_image_installs_each_system_library_that_a_wheel_needs():
    needs("readelf")
    libraries = libraries_in_wheels()
    headers = subprocess.check_output(["readelf", "--dynamic", *libraries], text=True)
    needed = set(re.findall(r"\(NEEDED\).*\[(.+)\]", headers)) - {path.name for path in libraries}
    assert "libc.so.6" in needed
    packages = {
        DEBIAN_PACKAGES.get(name, name) for name in needed if not IN_THE_BASE_IMAGE.match(name)
    }
    installed = re.search(r"(?s)apt-get install(.*?)&&", (ROOT / "Dockerfile").read_text())[1]
    assert packages <= set(installed.split())


def test_no_compose_command_needs_a_variable():
    substitutions = re.findall(r"(?<!\$)\$\{(.*?)\}", COMPOSE)
    assert substitutions
    assert [text for text in substitutions if ":-" not in text] == []


@pytest.mark.parametrize("service", ["web", "worker"])
def test_postgresql_is_reached_by_its_socket_with_no_password(service, monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", SERVICES[service]["environment"]["DATABASE_URL"])
    database = environment.database(tmp_path)
    assert database["HOST"] == "/var/run/postgresql"
    assert not database["PASSWORD"]
    volume = f"postgresql-socket:{database['HOST']}"
    assert volume in SERVICES[service]["volumes"]
    assert volume in SERVICES["postgresql"]["volumes"]


@pytest.mark.parametrize("service", ["web", "worker"])
def test_the_host_has_a_name(service):
    assert "host.docker.internal:host-gateway" in SERVICES[service]["extra_hosts"]


@pytest.fixture
def start_postgresql(processes, tmp_path):
    """Runs the service's command line, and returns the password that the image's script got."""
    script = tmp_path / "docker-entrypoint.sh"
    script.write_text(
        '#!/bin/sh\n[ "$*" = postgres ] && [ "$POSTGRES_PASSWORD" ] && printenv POSTGRES_PASSWORD'
    )
    script.chmod(0o700)
    service = SERVICES["postgresql"]
    command = [word.replace("$$", "$") for word in service["entrypoint"] + service["command"]]

    def start(password):
        variables = {"PATH": f"{tmp_path}:{os.defpath}", "POSTGRES_PASSWORD": password}
        return subprocess.check_output(command, env=variables, text=True).removesuffix("\n")

    return start


@pytest.mark.parametrize("password", ["letters-and-digits", "p@ss/word", "a b#?%40:$HOME'\"*灯"])
def test_postgresql_gets_the_password_as_it_was_given(start_postgresql, password):
    assert start_postgresql(password) == password


def test_with_no_password_postgresql_gets_a_random_one(start_postgresql):
    first = start_postgresql("")
    assert len(first) == 32
    assert first != start_postgresql("")
