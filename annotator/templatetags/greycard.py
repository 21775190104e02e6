from urllib.parse import urlsplit

from django import template
from django.http import HttpRequest
from django.urls import reverse

from annotator.access import public_url
from automation.vision import result
from ratings.models import Invitation
from ratings.photos import uploads
from ratings.scales import Scale

register = template.Library()

FLAGS = result.FLAGS | uploads.FLAGS

register.filter("label_of", Scale.label)
register.filter("plainly", result.title_of)
register.filter("sorted", lambda values: sorted(values))


@register.simple_tag
def link_url(request: HttpRequest, link: Invitation) -> str:
    return public_url(request, reverse("join", args=[link.token]))


@register.filter
def links_are_local(request: HttpRequest) -> bool:
    return urlsplit(public_url(request, "/")).hostname in ("localhost", "127.0.0.1", "::1")


@register.inclusion_tag("parts/type.html")
def type_chip(scale: Scale, value: int | None) -> dict[str, object]:
    if value is None or value < 0:
        return {"value": value}
    return {"value": value, "label": scale.label(value), "colour": scale.swatches[value - 1]}


@register.filter
def listed(value: object) -> object:
    return ", ".join(map(str, value)) if isinstance(value, list) else value


@register.filter
def words(code: object) -> str:
    return str(code).replace("_", " ")


@register.filter
def at(found: dict[int, object], key: int) -> object:
    return found.get(key)


@register.filter
def meaning(flag: str) -> str:
    return FLAGS.get(flag, "")


@register.filter
def percent(share: float | None, digits: int = 0) -> str:
    return "undefined" if share is None else f"{share:.{digits}%}"


@register.filter
def fixed(number: float | None, digits: int = 2) -> str:
    """A number with a true minus sign, and none on zero."""
    return (
        "\N{EN DASH}" if number is None else f"{number:z.{digits}f}".replace("-", "\N{MINUS SIGN}")
    )
