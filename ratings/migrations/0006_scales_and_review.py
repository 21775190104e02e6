import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import ratings.models.studies


class Migration(migrations.Migration):
    dependencies = [
        ("ratings", "0005_photo_folder"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="item",
            name="chance",
            field=models.FloatField(default=1),
        ),
        migrations.AddField(
            model_name="item",
            name="lead",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="companions",
                to="ratings.item",
            ),
        ),
        migrations.AddField(
            model_name="round",
            name="has_asked_again",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="round",
            name="most_ratings",
            field=models.PositiveSmallIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="round",
            name="review_machine_gap",
            field=models.PositiveSmallIntegerField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="round",
            name="review_people",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="round",
            name="review_shows_machine",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="round",
            name="review_shows_votes",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="round",
            name="unit",
            field=models.CharField(
                choices=[
                    ("photo", "each photo"),
                    ("person", "each person, from up to four of their photos"),
                ],
                default="photo",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="item",
            name="role",
            field=models.CharField(
                choices=[
                    ("main", "Main"),
                    ("practice", "Practice"),
                    ("check", "Check"),
                    ("companion", "Companion"),
                ],
                default="main",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="panel",
            name="scale",
            field=models.CharField(default="fitzpatrick", max_length=40),
        ),
        migrations.AlterField(
            model_name="panel",
            name="source",
            field=models.CharField(
                choices=[
                    ("composites", "composite faces, model-selected stand-ins chosen by ITA"),
                    ("ijbc", "IJB-C faces, chosen by eye"),
                    ("own", "the study's own pictures, chosen by eye"),
                    ("labelled", "a set's photos, by the tones that its metadata gives"),
                ],
                default="own",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="round",
            name="scale",
            field=models.CharField(default="fitzpatrick", max_length=40),
        ),
        migrations.CreateModel(
            name="ReviewLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=200)),
                (
                    "token",
                    models.CharField(
                        default=ratings.models.studies.new_token, max_length=32, unique=True
                    ),
                ),
                ("expires_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="review_links",
                        to="ratings.round",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.CreateModel(
            name="OwnScale",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=40)),
                ("name", models.CharField(max_length=100)),
                ("labels", models.JSONField()),
                ("swatches", models.JSONField(default=list)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scales",
                        to="ratings.study",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
                "constraints": [
                    models.UniqueConstraint(fields=("study", "key"), name="one_scale_a_key")
                ],
            },
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.TextField(blank=True)),
                ("value", models.SmallIntegerField(null=True)),
                ("reason", models.TextField(blank=True)),
                ("votes", models.JSONField(null=True)),
                ("saw_votes", models.BooleanField()),
                ("saw_machine", models.BooleanField()),
                ("key", models.CharField(default=ratings.models.studies.new_token, max_length=64)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "item",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="ratings.item",
                    ),
                ),
                (
                    "round",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="decisions",
                        to="ratings.round",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "link",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="decisions",
                        to="ratings.reviewlink",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
                "constraints": [
                    models.UniqueConstraint(fields=("round", "key"), name="decided_once")
                ],
            },
        ),
    ]
