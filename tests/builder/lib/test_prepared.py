"""A prepared query gives what the ORM gives."""

import random

import pytest

from builder.accounts.models import ApiKey, User
from builder.lib import prepared as prepared_module
from builder.lib.prepared import prepared


def test_rows_come_with_the_values_that_the_orm_gives(owner):
    by_name = prepared(lambda name: User.objects.filter(username=name, is_active=True))
    fields = [field.attname for field in User._meta.fields]
    found, expected = by_name.first(owner.username), User.objects.get(pk=owner.pk)
    assert [getattr(found, name) for name in fields] == [getattr(expected, name) for name in fields]
    assert by_name.first("nobody' OR '1' = '1") is None


def test_a_values_list_gives_converted_tuples(owner):
    query = prepared(lambda pk: User.objects.filter(pk=pk).values_list("is_active", "date_joined"))
    assert query.all(owner.pk) == [(True, owner.date_joined)]


def test_among_finds_each_row_once_for_any_number_of_keys(db, monkeypatch):
    monkeypatch.setattr(prepared_module, "MAX_KEYS", 8)
    users = User.objects.bulk_create(User(username=f"user{n}") for n in range(30))
    query = prepared(lambda *pks: User.objects.filter(pk__in=pks))
    chance = random.Random(0)
    for count in range(30):
        wanted = [user.pk for user in chance.sample(users, count)]
        assert sorted(user.pk for user in query.among(wanted)) == sorted(wanted)


def test_an_argument_that_does_not_reach_the_sql_is_an_error(db):
    with pytest.raises(TypeError, match="did not reach"):
        prepared(lambda pk: ApiKey.objects.all()).all(1)
