"""Every URL admits just the people that the table in tests/support/access.py names."""

import re
from copy import deepcopy

import pytest
from django.db import transaction
from django.urls import get_resolver

from tests.support.access import RULES, TOKENS, routes


def admitted(client, path):
    """What a request changes is rolled back, and so is signing out."""
    with transaction.atomic():
        cookies = deepcopy(client.cookies)
        reply = client.get(path)
        reply = client.post(path) if reply.status_code == 405 else reply
        transaction.set_rollback(True)
    client.cookies.update(cookies)
    to_sign_in = "/sign-in?next=" in reply.get("Location", "")
    return reply.status_code not in (401, 403, 404) and not to_sign_in


@pytest.mark.heavy
def test_every_url_admits_just_those_in_the_table(world):
    clients, address = world
    every = set(routes(get_resolver().url_patterns))
    api = {route for route in every if route.startswith("v1/")} - {"v1/openapi.json"}
    assert every - api - TOKENS - {"v1/openapi.json"} == RULES.keys()
    wrong = {}
    for route, rule in RULES.items():
        for holder in ("owner", "editor", "user", "visitor") if rule == "theirs" else ["owner"]:
            path = address(route, holder)
            found = {who for who, client in clients.items() if admitted(client, path)}
            if found != ({holder} if rule == "theirs" else rule):
                wrong[route, holder] = found
    assert not wrong
    # Signing in opens nothing of the API, which takes keys.
    assert not [r for r in api if admitted(clients["owner"], "/" + re.sub("<.*?>", "x", r))]
