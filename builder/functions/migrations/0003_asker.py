import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_ledger"),
        ("functions", "0002_private_host_uses"),
    ]

    operations = [
        migrations.AddField(
            model_name="grant",
            name="api_key",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="accounts.apikey",
            ),
        ),
        migrations.AddField(
            model_name="grant",
            name="end_user",
            field=models.CharField(blank=True, db_index=True, max_length=64),
        ),
    ]
