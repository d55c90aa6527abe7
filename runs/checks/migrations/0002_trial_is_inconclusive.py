from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("checks", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="trial",
            name="is_inconclusive",
            field=models.BooleanField(default=False),
        ),
    ]
