import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RenameModel(
            old_name="DoomedFile",
            new_name="FileToDelete",
        ),
        migrations.RemoveConstraint(
            model_name="imageset",
            name="one_set_a_name",
        ),
        migrations.RemoveConstraint(
            model_name="photo",
            name="one_photo_a_name_and_content",
        ),
        migrations.RemoveConstraint(
            model_name="rater",
            name="one_rater_a_name",
        ),
        migrations.RemoveIndex(
            model_name="trial",
            name="ratings_tri_seat_id_d4f2ce_idx",
        ),
        migrations.AddField(
            model_name="imageset",
            name="is_hidden",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="photo",
            name="is_hidden",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="rater",
            name="is_hidden",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="round",
            name="is_hidden",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="round",
            name="unsettled",
            field=models.CharField(blank=True, max_length=32),
        ),
        migrations.AddField(
            model_name="seat",
            name="open_link",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="seats",
                to="ratings.invitation",
            ),
        ),
        migrations.AddField(
            model_name="study",
            name="is_hidden",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="trial",
            name="place",
            field=models.CharField(
                choices=[("held", "Held"), ("replaced", "Replaced"), ("spare", "Spare")],
                default="held",
                max_length=16,
            ),
        ),
        migrations.AddIndex(
            model_name="trial",
            index=models.Index(
                fields=["seat", "state", "kind", "number"], name="ratings_tri_seat_id_b01da7_idx"
            ),
        ),
        migrations.AddConstraint(
            model_name="imageset",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_hidden", False)),
                fields=("study", "name"),
                name="one_set_a_name",
            ),
        ),
        migrations.AddConstraint(
            model_name="photo",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_hidden", False)),
                fields=("image_set", "name", "checksum"),
                name="one_photo_a_name_and_content",
            ),
        ),
        migrations.AddConstraint(
            model_name="rater",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_hidden", False)),
                fields=("study", "name"),
                name="one_rater_a_name",
            ),
        ),
    ]
