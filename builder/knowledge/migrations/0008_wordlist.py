import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0007_content_address")]

    operations = [
        migrations.CreateModel(
            name="Wordlist",
            fields=[
                ("id", models.BigIntegerField(primary_key=True, serialize=False)),
                ("languages", models.TextField(blank=True)),
                ("words", models.TextField(blank=True)),
                ("characters", models.TextField(blank=True)),
                (
                    "content",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="wordlists",
                        to="knowledge.content",
                    ),
                ),
            ],
        ),
    ]
