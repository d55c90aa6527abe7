import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0009_list_words"),
        ("providers", "0004_fallback_model"),
    ]

    operations = [
        migrations.CreateModel(
            name="Reranking",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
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
                ("fault", models.TextField(blank=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="index",
            name="reranker",
            field=models.CharField(
                blank=True,
                choices=[
                    ("built_in", "The built-in model"),
                    ("server", "A model server"),
                    ("none", "Nothing"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="index",
            name="reranker_connection",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="providers.connection",
            ),
        ),
        migrations.AddField(
            model_name="index",
            name="reranker_model",
            field=models.CharField(blank=True, max_length=200),
        ),
    ]
