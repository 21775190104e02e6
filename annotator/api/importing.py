"""Importing tables: a set's metadata, and ratings that were made elsewhere."""

from __future__ import annotations

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator import access
from annotator.api.studies import validated
from annotator.forms.base import read_upload
from annotator.services import metadata_changes, operations
from annotator.services.importing import import_table
from ratings.errors import GreycardError
from ratings.models import ImageSet, Role, Study
from ratings.models.scales import find_scale
from ratings.photos import joining
from ratings.reading.layouts.choices import Columns, Layout
from ratings.reading.rating_tables import read_ratings
from ratings.rounds import importing


def _texts(**options: Any) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), **options)


class FileSerializer(serializers.Serializer[Any]):
    file = serializers.FileField()
    sheet = serializers.CharField(required=False)
    image_column = serializers.CharField(required=False)
    ignore_folders = serializers.BooleanField(default=False)


class TableSerializer(FileSerializer):
    subject_column = serializers.CharField(
        required=False, allow_blank=True, help_text="Empty for none. Only for admins."
    )
    unlisted = serializers.ChoiceField(joining.UNLISTED, required=False)


class JoinSerializer(serializers.Serializer[Any]):
    joined = serializers.IntegerField()
    unmatched_rows = _texts()
    photos_without_row = _texts()
    notes = _texts()


class RatingTableSerializer(FileSerializer):
    name = serializers.CharField(max_length=200, default="Imported ratings")
    scale = serializers.CharField(
        default="fitzpatrick", help_text="Or monk, or the key of the study's own."
    )
    image_set = serializers.IntegerField(required=False, help_text="Without it, names only.")
    layout = serializers.ChoiceField([layout.value for layout in Layout], required=False)
    rater_column = serializers.CharField(required=False)
    rating_column = serializers.CharField(required=False)
    raters = _texts(required=False)
    images = _texts(required=False)
    counts = _texts(required=False)
    preview = serializers.BooleanField(default=False, help_text="Read it, and store nothing.")


class ImportedSerializer(serializers.Serializer[Any]):
    round = serializers.IntegerField(allow_null=True)
    layout = serializers.CharField()
    photos = serializers.IntegerField()
    ratings = serializers.IntegerField()
    raters = _texts()
    unmatched = _texts()
    notes = _texts()


class Metadata(APIView):
    parser_classes = (MultiPartParser,)

    @extend_schema(request=TableSerializer, responses=JoinSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Join a table to the set's photos.

        A researcher's table adds results: new columns, and those that researchers added. Its other
        columns are left out, and `notes` says which, and where they differ from the set's.
        """
        image_set, user = access.load(request, ImageSet, pk), access.user_of(request)
        given = validated(TableSerializer(data=request.data))
        table = read_upload(given.pop("file"), given.pop("sheet", None))
        join = metadata_changes.plan(image_set, table, user, **given)
        operations.finish(metadata_changes.start(image_set, join, user))
        return Response(
            {
                "joined": len(join.values),
                "unmatched_rows": join.matches.unknown + join.matches.ambiguous,
                "photos_without_row": join.photos_left_out,
                "notes": table.notes + join.warnings + join.notes,
            }
        )


class RatingImports(APIView):
    parser_classes = (MultiPartParser,)

    @extend_schema(
        request=RatingTableSerializer, responses={200: ImportedSerializer, 201: ImportedSerializer}
    )
    def post(self, request: Request, pk: int) -> Response:
        """Import a table of ratings as a closed round.

        If the table can be read in more than one way, the answer is 400, and its `options` lists
        the fields that would each settle it.
        """
        study = access.load(request, Study, pk, Role.ADMIN)
        given = validated(RatingTableSerializer(data=request.data))
        image_set = study.image_sets.filter(pk=given.get("image_set", 0)).first()
        if "image_set" in given and image_set is None:
            raise GreycardError(f"The study has no image set {given['image_set']}.")
        table = read_upload(given["file"], given.get("sheet"))
        ratings = read_ratings(
            table, find_scale(study.pk, given["scale"]), Columns.from_options(given)
        )
        matches = importing.match_photos(image_set, ratings, given["ignore_folders"])
        read = {
            "round": None,
            "layout": ratings.columns.layout,
            "photos": len(ratings.by_image),
            "ratings": ratings.count,
            "raters": ratings.raters,
            "unmatched": matches.unknown,
            "notes": ratings.notes + matches.notes(),
        }
        if given["preview"]:
            return Response(read)
        user = access.user_of(request)
        round, operation = import_table(
            study, ratings, given["scale"], given["name"], image_set, user, matches
        )
        operations.finish(operation)
        return Response(read | {"round": round.pk}, 201)
