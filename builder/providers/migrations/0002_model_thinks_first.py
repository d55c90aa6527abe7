from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("providers", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="model",
            name="thinks_first",
            field=models.PositiveSmallIntegerField(null=True),
        ),
    ]
