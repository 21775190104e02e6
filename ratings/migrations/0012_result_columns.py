from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0010_findings_and_selection"),
    ]

    operations = [
        migrations.AddField(
            model_name="imageset",
            name="result_columns",
            field=models.JSONField(default=list),
        ),
    ]
