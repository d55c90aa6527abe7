"""GPTsmith's columns take what SQLite takes, and other apps' columns are as Django makes them."""

import pytest
from django.apps import apps
from django.db import connection, models
from django.db.models import Value
from django.db.models.functions import Cast, JSONObject
from django.test.utils import isolate_apps

from builder.gpts.models import GPT
from builder.lib import sql
from builder.lib.fields import OrderedJSONField
from gptsmith.databases.postgresql.base import is_own_app
from runs.engine.models import Conversation


def own_fields(field_class):
    for model in apps.get_models():
        if is_own_app(model._meta.app_label):
            yield from (field for field in model._meta.fields if isinstance(field, field_class))


def column_type(table, column):
    [(name,)] = sql.run(
        "SELECT format_type(atttypid, atttypmod) FROM pg_attribute "
        "WHERE attrelid = %s::regclass AND attname = %s",
        table,
        column,
    )
    return name


def own_column_types(field_class):
    fields = own_fields(field_class)
    return {column_type(field.model._meta.db_table, field.column) for field in fields}


@pytest.fixture
def third_party_model(transactional_db):
    with isolate_apps():

        class Product(models.Model):
            name = models.CharField(max_length=20)
            details = models.JSONField()

            class Meta:
                app_label = "shop"

    with connection.schema_editor() as editor:
        editor.create_model(Product)
    yield Product
    with connection.schema_editor() as editor:
        editor.delete_model(Product)


def test_our_models_use_ordered_json_fields_only():
    for field in own_fields(models.JSONField):
        assert isinstance(field, OrderedJSONField), f"Make {field} an OrderedJSONField."


@pytest.mark.postgresql
def test_our_columns_are_json_and_text_of_any_length(db):
    assert own_column_types(models.JSONField) == {"json"}
    assert own_column_types(models.CharField) == {"character varying"}


@pytest.mark.postgresql
def test_other_apps_get_the_columns_that_django_gives(third_party_model):
    assert column_type("shop_product", "details") == "jsonb"
    assert column_type("shop_product", "name") == "character varying(20)"
    assert column_type("auth_group", "name") == "character varying(150)"


@pytest.mark.postgresql
def test_other_apps_can_use_djangos_json_lookups_and_expressions(third_party_model):
    products = third_party_model.objects
    products.create(name="Lamp", details={"colour": "red", "watts": 40})
    assert products.filter(details__contains={"colour": "red"}, details__watts=40).exists()

    products.update(details=JSONObject(sizes=Value([1, 2], models.JSONField())))
    assert products.get().details == {"sizes": [1, 2]}

    short_names = products.values_list(Cast("name", models.CharField(max_length=2)), flat=True)
    assert short_names.get() == "La"


def test_bulk_writes_keep_long_text_and_the_order_of_keys(owner):
    def stored():
        return [(row.title, list(row.extra)) for row in Conversation.objects.all()]

    rows = Conversation.objects.bulk_create(
        Conversation(user=owner, title="a" * 300, extra={"z": 1, "a": 2}) for _ in range(2)
    )
    assert stored() == [("a" * 300, ["z", "a"])] * 2

    for row in rows:
        row.title = "b" * 300
        row.extra = {"y": 1, "b": 2}
    Conversation.objects.bulk_update(rows, ["title", "extra"])
    assert stored() == [("b" * 300, ["y", "b"])] * 2


@pytest.mark.postgresql
def test_a_nul_in_json_is_replaced_but_text_that_spells_one_is_not(owner):
    GPT.objects.create(owner=owner, extra={"nul": "a\0", "spelt": r"\u0000", "both": "\\\0"})
    assert GPT.objects.get().extra == {"nul": "a\ufffd", "spelt": r"\u0000", "both": "\\\ufffd"}
