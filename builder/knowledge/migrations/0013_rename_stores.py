from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0012_reranker_restarts"),
    ]

    operations = [
        migrations.RemoveConstraint(model_name="member", name="member_once"),
        migrations.RenameModel(old_name="Store", new_name="Collection"),
        migrations.RenameField(model_name="batch", old_name="store", new_name="collection"),
        migrations.RenameField(model_name="member", old_name="store", new_name="collection"),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(
                fields=("collection", "document"), name="member_once"
            ),
        ),
    ]
