from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0006_scales_and_review"),
    ]

    operations = [
        migrations.AddField(
            model_name="round",
            name="outcome",
            field=models.JSONField(default=dict),
        ),
    ]
