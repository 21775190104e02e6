from typing import Any

from django.db import migrations, models


def mark_finished(apps: Any, schema_editor: Any) -> None:
    apps.get_model("ratings", "Seat").objects.exclude(finished_at=None).update(was_sent_away=True)


class Migration(migrations.Migration):
    dependencies = [("ratings", "0007_round_outcome")]

    operations = [
        migrations.AddField("item", "review_asked_at", models.DateTimeField(null=True)),
        migrations.AddField("seat", "was_sent_away", models.BooleanField(default=False)),
        migrations.RunPython(mark_finished, migrations.RunPython.noop),
    ]
