import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import builder.lib.fields


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0010_reranker"),
    ]

    operations = [
        migrations.CreateModel(
            name="TableReading",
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
                ("version", models.PositiveIntegerField(default=0)),
                ("encoding", models.CharField(blank=True, max_length=30)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("tables", builder.lib.fields.OrderedJSONField(default=list)),
                ("tables_epoch", models.PositiveIntegerField(default=0)),
                (
                    "content",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="table_reading",
                        to="knowledge.content",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ColumnBlock",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("epoch", models.PositiveIntegerField()),
                ("table", models.PositiveIntegerField()),
                ("column", models.PositiveIntegerField()),
                ("first_row", models.PositiveIntegerField()),
                ("data", models.BinaryField()),
                (
                    "reading",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="blocks",
                        to="knowledge.tablereading",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["reading", "epoch", "table", "first_row"], name="block_order"
                    )
                ],
            },
        ),
    ]
