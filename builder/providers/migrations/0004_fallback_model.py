from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("providers", "0003_connection_api_choices"),
    ]

    operations = [
        migrations.AddField(
            model_name="model",
            name="is_fallback",
            field=models.BooleanField(default=False),
        ),
    ]
