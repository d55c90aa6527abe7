from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("functions", "0001_initial")]

    operations = [
        # Hosts that are listed already were open to everyone's functions, and stay so.
        migrations.AddField("privatehost", "everyone", models.BooleanField(default=True)),
        migrations.AlterField("privatehost", "everyone", models.BooleanField(default=False)),
        migrations.AddField("privatehost", "browse", models.BooleanField(default=False)),
    ]
