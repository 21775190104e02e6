from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0010_findings_and_selection"),
    ]

    operations = [
        # Stored rounds get 0, which turns the rule off, so that their numbers stay.
        migrations.AddField(
            model_name="round",
            name="check_mark",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="round",
            name="check_mark",
            field=models.PositiveSmallIntegerField(default=60),
        ),
        migrations.AddField(
            model_name="seat",
            name="failed_checks",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="seat",
            name="checks_waived",
            field=models.BooleanField(default=False),
        ),
    ]
