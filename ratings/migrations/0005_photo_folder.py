from typing import Any

from django.db import migrations, models


def fill_folders(apps: Any, schema_editor: Any) -> None:
    """Each photo's folder is that of the upload that added it."""
    added = apps.get_model("ratings", "UploadEntry").objects.filter(outcome="added")
    photos = apps.get_model("ratings", "Photo").objects
    for upload in apps.get_model("ratings", "Upload").objects.exclude(folder=""):
        photos.filter(pk__in=added.filter(upload=upload).values("photo")).update(
            folder=upload.folder
        )


class Migration(migrations.Migration):
    dependencies = [("ratings", "0004_endings_and_reserved_files")]

    operations = [
        migrations.AddField("photo", "folder", models.CharField(blank=True, max_length=255)),
        migrations.AddField("photo", "staged_metadata", models.JSONField(null=True)),
        migrations.RunPython(fill_folders, migrations.RunPython.noop),
    ]
