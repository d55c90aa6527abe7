from django.db import migrations, models

from builder.lib.fields import OrderedJSONField


class Migration(migrations.Migration):
    dependencies = [
        ("engine", "0004_remove_run_frozen"),
    ]

    operations = [
        # The column keeps its name.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("run", "frozen_terms", "stored_options"),
                migrations.AlterField(
                    "run",
                    "stored_options",
                    OrderedJSONField(db_column="frozen_terms", default=dict),
                ),
            ]
        ),
        migrations.AddField(
            model_name="run",
            name="error_code",
            field=models.CharField(
                blank=True,
                choices=[
                    ("model_error", "Model Error"),
                    ("prompt_too_long", "Prompt Too Long"),
                    ("cut_off", "Cut Off"),
                    ("content_filter", "Content Filter"),
                    ("empty_answer", "Empty Answer"),
                    ("crashed", "Crashed"),
                    ("limit_exceeded", "Limit Exceeded"),
                    ("max_prompt_tokens", "Max Prompt Tokens"),
                    ("max_completion_tokens", "Max Completion Tokens"),
                    ("disk_full", "Disk Full"),
                    ("other", "Other"),
                ],
                max_length=30,
            ),
        ),
        migrations.AddField(
            model_name="step",
            name="is_simulated_in_checks",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="step",
            name="tool_kind",
            field=models.CharField(
                blank=True,
                choices=[
                    ("built_in", "Built In"),
                    ("function", "Function"),
                    ("client", "Client"),
                    ("gpt", "Gpt"),
                ],
                max_length=10,
            ),
        ),
    ]
