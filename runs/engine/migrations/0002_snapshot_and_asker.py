import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import builder.lib.fields
import runs.engine.models


class Migration(migrations.Migration):
    dependencies = [
        ("engine", "0001_initial"),
        ("gpts", "0002_ledger"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="changes",
            field=builder.lib.fields.OrderedJSONField(default=dict),
        ),
        migrations.AddField(
            model_name="run",
            name="end_user",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="run",
            name="key_asks",
            field=models.BooleanField(default=False),
        ),
        migrations.AlterField(
            model_name="conversation",
            name="gpt",
            field=models.ForeignKey(
                null=True, on_delete=runs.engine.models.unless_chat, to="gpts.gpt"
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="owner",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                ("id", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("changes", builder.lib.fields.OrderedJSONField()),
                ("format", models.PositiveSmallIntegerField(default=1)),
                (
                    "base",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="gpts.version",
                    ),
                ),
                (
                    "gpt",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="gpts.gpt",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="run",
            name="snapshot",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="engine.snapshot",
            ),
        ),
    ]
