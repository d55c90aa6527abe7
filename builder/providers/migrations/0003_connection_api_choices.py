from django.db import migrations, models

import builder.providers.apis


class Migration(migrations.Migration):
    dependencies = [
        ("providers", "0002_model_thinks_first"),
    ]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="connection",
                    name="api",
                    field=models.CharField(
                        choices=builder.providers.apis.choices, default="chat", max_length=20
                    ),
                ),
            ],
        ),
    ]
