from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("gpts", "0003_link_name"),
    ]

    operations = [
        migrations.RemoveField(
            model_name="gpt",
            name="revision",
        ),
        migrations.RemoveField(
            model_name="gpt",
            name="saved_by",
        ),
    ]
