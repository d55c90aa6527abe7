import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Connection",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "api",
                    models.CharField(
                        choices=[("chat", "Chat Completions"), ("responses", "Responses")],
                        default="chat",
                        max_length=20,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("server", "Server"),
                            ("environment", "Environment"),
                            ("built_in", "Built In"),
                        ],
                        default="server",
                        max_length=20,
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                ("base_url", models.CharField(blank=True, max_length=500)),
                ("sealed_key", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Download",
            fields=[
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("working", "Working"),
                            ("ready", "Ready"),
                            ("failed", "Failed"),
                        ],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("percent", models.PositiveSmallIntegerField(default=0)),
                ("problem", models.CharField(blank=True, max_length=30)),
                ("detail", models.TextField(blank=True)),
                ("epoch", models.PositiveIntegerField(default=0)),
                (
                    "due_at",
                    models.DateTimeField(
                        db_index=True, default=django.utils.timezone.now, null=True
                    ),
                ),
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Model",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                ("label", models.CharField(max_length=220, unique=True)),
                ("context_size", models.PositiveIntegerField(default=128000)),
                ("file", models.TextField(blank=True)),
                ("sees", models.BooleanField(default=True)),
                ("is_default", models.BooleanField(default=False)),
                (
                    "connection",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="models",
                        to="providers.connection",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
    ]
