"""Studies, image sets and their photos."""

from __future__ import annotations

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from annotator import access
from annotator.api import serializers
from automation.analysis import runs
from automation.vision.settings import Settings
from ratings.models import ImageSet, Photo, Role, Study
from ratings.studies.editing import create_study


def validated(serializer: BaseSerializer[Any]) -> dict[str, Any]:
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


class Studies(generics.ListCreateAPIView[Study]):
    """The studies that you are a member of."""

    serializer_class, queryset = serializers.StudySerializer, Study.objects.none()

    def get_queryset(self) -> QuerySet[Study]:
        return Study.objects.filter(members__user=access.user_of(self.request)).order_by("pk")

    def perform_create(self, serializer: BaseSerializer[Study]) -> None:
        serializer.instance = create_study(
            admin=access.user_of(self.request), **serializer.validated_data
        )


class Sets(generics.ListAPIView[ImageSet]):
    serializer_class, queryset = serializers.SetSerializer, ImageSet.objects.none()

    def get_queryset(self) -> QuerySet[ImageSet]:
        return access.load(self.request, Study, self.kwargs["pk"]).image_sets.all()

    @extend_schema(request=serializers.NewSetSerializer, responses={201: serializers.SetSerializer})
    def post(self, request: Request, pk: int) -> Response:
        study = access.load(request, Study, pk, Role.ADMIN)
        given = validated(serializers.NewSetSerializer(data=request.data))
        made = runs.create_image_set(
            study, given.pop("name"), Settings(**given), access.user_of(request)
        )
        return Response(self.get_serializer(made).data, 201)


class SetDetail(generics.RetrieveAPIView[ImageSet]):
    serializer_class, queryset = serializers.SetSerializer, ImageSet.objects.none()

    def get_object(self) -> ImageSet:
        return access.load(self.request, ImageSet, self.kwargs["pk"])


class Photos(generics.ListAPIView[Photo]):
    serializer_class, queryset = serializers.PhotoSerializer, Photo.objects.none()

    def get_queryset(self) -> QuerySet[Photo]:
        return access.load(self.request, ImageSet, self.kwargs["pk"]).photos.order_by("pk")
