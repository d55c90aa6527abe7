import functools

from django.db import migrations, models

import builder.ledger.models
import builder.lib.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Hold",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=functools.partial(builder.lib.ids.new_id, *("",), **{}),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("day", models.DateField(default=builder.ledger.models.today)),
                ("user_id", models.BigIntegerField()),
                ("link_id", models.BigIntegerField(null=True)),
                ("key_id", models.BigIntegerField(null=True)),
                ("gpt_id", models.CharField(blank=True, max_length=40)),
                ("channel", models.CharField(blank=True, max_length=10)),
                ("model", models.CharField(blank=True, max_length=220)),
                ("prompt_tokens", models.BigIntegerField(default=0)),
                ("completion_tokens", models.BigIntegerField(default=0)),
                ("tokens", models.BigIntegerField()),
                ("expires_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=functools.partial(builder.lib.ids.new_id, *("",), **{}),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("day", models.DateField(default=builder.ledger.models.today)),
                ("user_id", models.BigIntegerField()),
                ("link_id", models.BigIntegerField(null=True)),
                ("key_id", models.BigIntegerField(null=True)),
                ("gpt_id", models.CharField(blank=True, max_length=40)),
                ("channel", models.CharField(blank=True, max_length=10)),
                ("model", models.CharField(blank=True, max_length=220)),
                ("prompt_tokens", models.BigIntegerField(default=0)),
                ("completion_tokens", models.BigIntegerField(default=0)),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("call", "Call"),
                            ("conversation", "Conversation"),
                            ("failure", "Failure"),
                        ],
                        default="call",
                        max_length=12,
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["gpt_id", "day"], name="entry_by_gpt"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Total",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("payer", models.CharField(max_length=10)),
                ("payer_id", models.BigIntegerField()),
                ("day", models.DateField()),
                ("tokens", models.BigIntegerField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("payer", "payer_id", "day"), name="total_once")
                ]
            },
        ),
    ]
