import functools

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import builder.lib.fields
import builder.lib.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("engine", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Response",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=functools.partial(builder.lib.ids.new_id, *("resp_",), **{}),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("since", models.PositiveIntegerField()),
                ("echo", builder.lib.fields.OrderedJSONField()),
                ("given", builder.lib.fields.OrderedJSONField()),
                ("settled", builder.lib.fields.OrderedJSONField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="responses",
                        to="engine.run",
                    ),
                ),
            ],
        ),
    ]
