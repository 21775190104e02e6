from typing import Any

from django.db import migrations, models


def keep_each_outcome(apps: Any, _: Any) -> None:
    rounds = apps.get_model("ratings", "Round")._base_manager
    for pk, kept in rounds.values_list("pk", "findings"):
        rounds.filter(pk=pk).update(findings=[kept] if kept else [])


class Migration(migrations.Migration):
    dependencies = [("ratings", "0009_index_flags")]

    operations = [
        migrations.RenameField("round", "outcome", "findings"),
        migrations.AlterField("round", "findings", models.JSONField(default=list)),
        migrations.AddField("round", "chosen_by", models.JSONField(null=True)),
        migrations.RunPython(keep_each_outcome),
    ]
