from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("automation", "0003_masks_and_references"),
    ]

    operations = [
        migrations.AddField(
            model_name="run",
            name="other_ranges",
            field=models.JSONField(default=dict),
        ),
    ]
