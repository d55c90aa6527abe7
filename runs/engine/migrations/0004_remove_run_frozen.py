from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("engine", "0003_earlier_runs")]

    operations = [migrations.RemoveField(model_name="run", name="frozen")]
