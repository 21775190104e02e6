from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("automation", "0004_scales_and_review"),
    ]

    operations = [
        migrations.AlterField(
            model_name="pair",
            name="kind",
            field=models.CharField(
                choices=[
                    ("centre", "Centre"),
                    ("tail", "Tail"),
                    ("false_match", "False Match"),
                    ("false_non_match", "False Non Match"),
                    ("near_match", "Near Match"),
                ],
                max_length=16,
            ),
        ),
    ]
