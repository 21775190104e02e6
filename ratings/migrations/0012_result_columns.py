from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0011_check_rule"),
    ]

    operations = [
        migrations.AddField(
            model_name="imageset",
            name="result_columns",
            field=models.JSONField(default=list),
        ),
    ]
