import functools

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import builder.lib.fields
import builder.lib.ids


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("providers", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.CharField(
                        default=functools.partial(builder.lib.ids.new_id, *("vsfb_",), **{}),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("cancelled", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Content",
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
                ("sha256", models.CharField(max_length=64)),
                ("suffix", models.CharField(blank=True, max_length=20)),
                ("file", models.FileField(upload_to="knowledge")),
                ("size", models.PositiveBigIntegerField()),
                ("encoding", models.CharField(blank=True, max_length=30)),
                ("kind", models.CharField(blank=True, max_length=20)),
                ("hidden_sheets", builder.lib.fields.OrderedJSONField(default=list)),
                ("pages", models.PositiveIntegerField(default=0)),
                ("blank_pages", builder.lib.fields.OrderedJSONField(default=list)),
                ("scanned_pages", models.PositiveIntegerField(default=0)),
                ("passage_count", models.PositiveIntegerField(default=0)),
                ("term_count", models.PositiveBigIntegerField(default=0)),
                ("vector_count", models.PositiveIntegerField(default=0)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Document",
            fields=[
                ("made_by", models.BigIntegerField(null=True)),
                (
                    "id",
                    models.CharField(
                        default=functools.partial(builder.lib.ids.new_id, *("file-",), **{}),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("url", models.TextField(blank=True)),
                ("purpose", models.CharField(blank=True, max_length=20)),
                ("expires_at", models.DateTimeField(db_index=True, null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "content",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="knowledge.content"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Index",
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
                (
                    "source",
                    models.CharField(
                        choices=[
                            ("built_in", "The built-in model"),
                            ("server", "A model server"),
                            ("none", "Keywords only"),
                        ],
                        default="built_in",
                        max_length=10,
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=200)),
                ("space", models.CharField(blank=True, max_length=64)),
                ("downloading", models.BooleanField(default=False)),
                ("changes", models.PositiveBigIntegerField(default=0)),
                (
                    "connection",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="providers.connection",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Passage",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("page", models.PositiveIntegerField(null=True)),
                ("label", models.CharField(blank=True, max_length=100)),
                ("heading", models.TextField(blank=True)),
                ("rows", models.CharField(blank=True, max_length=30)),
                ("boxes", builder.lib.fields.OrderedJSONField(default=list)),
                ("text", models.TextField()),
                ("terms", models.TextField()),
                (
                    "content",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="passages",
                        to="knowledge.content",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Store",
            fields=[
                ("made_by", models.BigIntegerField(null=True)),
                (
                    "id",
                    models.CharField(
                        default=functools.partial(builder.lib.ids.new_id, *("vs_",), **{}),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.TextField(blank=True)),
                ("description", models.TextField(blank=True)),
                ("metadata", builder.lib.fields.OrderedJSONField(default=dict)),
                ("idle_days", models.PositiveSmallIntegerField(null=True)),
                ("used_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("attributes", builder.lib.fields.OrderedJSONField(default=dict)),
                ("cancelled", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "batch",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="members",
                        to="knowledge.batch",
                    ),
                ),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="knowledge.document"
                    ),
                ),
                (
                    "store",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="knowledge.store",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="batch",
            name="store",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="batches",
                to="knowledge.store",
            ),
        ),
        migrations.CreateModel(
            name="Vectors",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("space", models.CharField(max_length=64)),
                ("count", models.PositiveIntegerField()),
                ("data", models.BinaryField()),
                (
                    "content",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="vectors",
                        to="knowledge.content",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="content",
            index=models.Index(
                condition=models.Q(("vector_count__lt", models.F("passage_count"))),
                fields=["passage_count"],
                name="without_vectors",
            ),
        ),
        migrations.AddConstraint(
            model_name="content",
            constraint=models.UniqueConstraint(
                fields=("owner", "sha256", "suffix"), name="content_once"
            ),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("store", "document"), name="member_once"),
        ),
    ]
