"""What the rating desk talks to. Nothing here may name a photo, or tell of another rating."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.urls import reverse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.authentication import SessionAuthentication
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotator import access
from ratings.desk import answers, assignment
from ratings.models import Trial
from ratings.photos import renditions

MOST_ANSWERS = 200
DAY_MS = 86_400_000


class DeskView(APIView):
    """Open to the browser that holds the seat, and to no one else."""

    permission_classes = ()
    sitter: access.Sitter

    def check_permissions(self, request: Request) -> None:
        self.sitter = access.load_seat(request, self.kwargs["key"])
        # The framework checks this only for accounts, and raters have none.
        if not request.auth:
            SessionAuthentication().enforce_csrf(request)

    def get_authenticate_header(self, request: Request) -> str:
        return ""  # so always 403, which the desk takes for a sign-in that has ended


class DisplaySerializer(serializers.Serializer[Any]):
    grey_steps = serializers.ChoiceField(["all", "some"])
    night_light = serializers.ChoiceField(["off", "on", "unknown"])
    room_light = serializers.ChoiceField(["daylight", "lamps", "dim"])
    screen = serializers.RegexField(r"^\d{1,5}x\d{1,5}$", required=False)
    window = serializers.RegexField(r"^\d{1,5}x\d{1,5}$", required=False)
    pixel_ratio = serializers.FloatField(min_value=0, max_value=100, required=False)
    gamut = serializers.ChoiceField(["srgb", "p3", "rec2020", "unknown"], required=False)
    dark_mode = serializers.BooleanField(required=False)
    forced_colours = serializers.BooleanField(required=False)
    inverted_colours = serializers.BooleanField(required=False)
    touch = serializers.BooleanField(required=False)


def _shape(name: str, **fields: Any) -> Any:
    return inline_serializer(name, fields)


class Sessions(DeskView):
    @extend_schema(
        request=DisplaySerializer,
        responses={201: _shape("Session", session=serializers.CharField())},
    )
    def post(self, request: Request, key: str) -> Response:
        """Start a sitting, with the display check's answers."""
        display = DisplaySerializer(data=request.data)
        display.is_valid(raise_exception=True)
        browser = request.headers.get("User-Agent", "")[:300]
        session = self.sitter.seat.sessions.create(
            display=display.validated_data | {"browser": browser}
        )
        return Response({"session": session.key}, 201)


class Trials(DeskView):
    @extend_schema(
        request=None,
        responses=_shape(
            "Hand",
            state=serializers.CharField(),
            trials=serializers.ListField(
                child=serializers.DictField(), help_text="token, image, practice"
            ),
            next=serializers.CharField(required=False),
            completion_url=serializers.CharField(required=False),
        ),
    )
    def post(self, request: Request, key: str) -> Response:
        """Renew the rater's leases and deal more."""
        seat = self.sitter.seat
        if not self.sitter.may_see_faces:
            return Response({"state": "expired", "trials": []})
        access.note_blindness(request, seat)
        hand = assignment.deal(seat)
        image = reverse("desk-face", args=[key, "TOKEN"])  # once, as it is slow
        body: dict[str, Any] = {
            "state": hand.state,
            "trials": [
                {
                    "token": trial.token,
                    "image": image.replace("TOKEN", trial.token),
                    "practice": trial.kind == Trial.Kind.PRACTICE,
                }
                for trial in hand.trials
            ],
        }
        if hand.state in ("done", "full", "closed", "later", "not_open"):
            following = assignment.next_seat(seat.rater)
            if following and following != seat and assignment.is_due(following):
                body["next"] = reverse("desk", args=[following.key])
            elif hand.state == "done" and (link := self.sitter.link) and link.completion_url:
                body["completion_url"] = link.completion_url
        return Response(body)


class Face(DeskView):
    @extend_schema(responses={(200, "image/jpeg"): OpenApiTypes.BINARY})
    def get(self, request: Request, key: str, token: str) -> HttpResponse:
        """The picture of a trial that has yet to be answered."""
        rendition = renditions.of_open_trial.first(self.sitter.seat.pk, token)
        if rendition is None or not self.sitter.may_look_now:
            raise Http404
        jpeg = renditions.disguise_length(renditions.jpeg_of(rendition))
        return HttpResponse(jpeg, "image/jpeg")


class AnswerSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(max_length=64)
    trial = serializers.CharField(max_length=64)
    value = serializers.IntegerField()
    milliseconds = serializers.IntegerField(min_value=0, max_value=DAY_MS, required=False)
    session = serializers.CharField(max_length=64, required=False, allow_blank=True)


class ReceiptSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    outcome = serializers.ChoiceField(["saved", "late", "refused"])
    message = serializers.CharField()
    expected = serializers.IntegerField(allow_null=True)


class Answers(DeskView):
    @extend_schema(request=AnswerSerializer(many=True), responses=ReceiptSerializer(many=True))
    def post(self, request: Request, key: str) -> Response:
        """Store a list of answers, in order, and give a receipt for each."""
        given = serializers.ListSerializer[Any](
            child=AnswerSerializer(), data=request.data, max_length=MOST_ANSWERS
        )
        given.is_valid(raise_exception=True)
        batch = [answers.Answer(**fields) for fields in given.validated_data]
        return Response(
            [asdict(receipt) for receipt in answers.store_answers(self.sitter.seat, batch)]
        )


class Progress(DeskView):
    @extend_schema(
        responses=_shape(
            "Progress", done=serializers.IntegerField(), total=serializers.IntegerField()
        )
    )
    def get(self, request: Request, key: str) -> Response:
        if not self.sitter.may_see_faces:
            raise PermissionDenied("Your link has expired.")
        done, total = assignment.progress(self.sitter.seat)
        return Response({"done": done, "total": total})
