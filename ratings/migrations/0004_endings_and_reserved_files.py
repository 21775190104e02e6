import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0003_fill_places"),
    ]

    operations = [
        migrations.AddField(
            model_name="filetodelete",
            name="image_set_id",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="filetodelete",
            name="reserved_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="invitation",
            name="endings",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="invitation",
            name="is_exposed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="study",
            name="erasures",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="filetodelete",
            name="name",
            field=models.CharField(db_index=True, max_length=200),
        ),
        migrations.CreateModel(
            name="Admission",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "link",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="admissions",
                        to="ratings.invitation",
                    ),
                ),
                (
                    "rater",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="admissions",
                        to="ratings.rater",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("link", "rater"), name="one_admission")
                ],
            },
        ),
    ]
