import django.db.models.deletion
from django.db import migrations, models

import runs.engine.models.sources


class Migration(migrations.Migration):
    dependencies = [
        ("engine", "0008_sources_of_several_passages"),
        ("knowledge", "0007_content_address"),
    ]

    operations = [
        migrations.CreateModel(
            name="DescribedFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="engine.conversation",
                    ),
                ),
                (
                    "document",
                    models.ForeignKey(
                        on_delete=runs.engine.models.sources.with_prompts,
                        related_name="+",
                        to="knowledge.document",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("conversation", "document"), name="described_once"
                    )
                ],
            },
        ),
    ]
