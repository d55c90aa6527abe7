from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("ledger", "0002_earlier_usage"),
        ("gpts", "0001_initial"),
    ]

    operations = [
        migrations.DeleteModel(
            name="Spend",
        ),
    ]
