from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0002_earlier_usage"),
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="apikey",
            name="spent",
        ),
        migrations.RemoveField(
            model_name="apikey",
            name="spent_on",
        ),
        migrations.DeleteModel(
            name="Usage",
        ),
    ]
