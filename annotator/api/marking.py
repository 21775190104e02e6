"""A set's skin masks, and its reference columns. Boxes and corners are metadata."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator import access
from annotator.api.studies import validated
from automation.analysis import marking, references
from ratings.models import ImageSet, Role
from ratings.reading import sources
from ratings.scales import SCALES


class MaskFileSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="One mask, or a ZIP of them. Skin is white.")


class MasksAddedSerializer(serializers.Serializer[Any]):
    photos = serializers.IntegerField()
    problems = serializers.ListField(child=serializers.CharField())


class ReferenceSerializer(serializers.Serializer[Any]):
    ita = serializers.CharField(default="", allow_blank=True)
    L = serializers.CharField(default="", allow_blank=True)
    b = serializers.CharField(default="", allow_blank=True)
    type = serializers.CharField(default="", allow_blank=True)
    scale = serializers.ChoiceField(list(SCALES), default="fitzpatrick", help_text="Of `type`.")


class Masks(APIView):
    parser_classes = (MultiPartParser,)

    @extend_schema(request=MaskFileSerializer, responses=MasksAddedSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Give each mask to the photo of its name, or whose `skin_mask` column names it."""
        image_set = access.load(request, ImageSet, pk, Role.ADMIN)
        file = validated(MaskFileSerializer(data=request.data))["file"]
        found = sources.from_file(file, file.name)
        count, problems = marking.add_masks(image_set, found, access.user_of(request))
        return Response({"photos": count, "problems": problems})


class ReferenceColumns(APIView):
    @extend_schema(request=ReferenceSerializer, responses=ReferenceSerializer)
    def put(self, request: Request, pk: int) -> Response:
        """Name the metadata columns that reports compare the machine and the consensus with."""
        image_set = access.load(request, ImageSet, pk, Role.ADMIN)
        reference = references.Reference(**validated(ReferenceSerializer(data=request.data)))
        references.choose(image_set, reference, access.user_of(request))
        return Response(asdict(reference))
