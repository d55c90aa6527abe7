import functools

from django.db import migrations, models

import builder.ids
import builder.ledger.models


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
                        default=functools.partial(builder.ids.new_id, *("",), **{}),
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
                        default=functools.partial(builder.ids.new_id, *("",), **{}),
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
                    models.Index(
                        condition=models.Q(("user_id__isnull", False)),
                        fields=["user_id", "day", "prompt_tokens", "completion_tokens"],
                        name="entry_by_user_id",
                    ),
                    models.Index(
                        condition=models.Q(("link_id__isnull", False)),
                        fields=["link_id", "day", "prompt_tokens", "completion_tokens"],
                        name="entry_by_link_id",
                    ),
                    models.Index(
                        condition=models.Q(("key_id__isnull", False)),
                        fields=["key_id", "day", "prompt_tokens", "completion_tokens"],
                        name="entry_by_key_id",
                    ),
                    models.Index(fields=["gpt_id", "day"], name="entry_by_gpt_id"),
                ],
            },
        ),
    ]
