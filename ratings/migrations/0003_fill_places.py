"""Works out, for a study made with release 0.1, what the fields of the last migration record."""

from typing import Any

from django.db import migrations
from django.db.models import Count, Exists, F, OuterRef


def fill_places(apps: Any, schema_editor: Any) -> None:
    trials = apps.get_model("ratings", "Trial").objects.filter(kind="main")
    trials.filter(state="surplus").update(place="spare")
    # A rater who is left out has lost each place that others have filled since.
    counted = trials.filter(state="counted", item__wanted__isnull=False)
    absent = counted.exclude(seat__rater__exclusion="").filter(seat__round__is_imported=False)
    present = counted.filter(seat__rater__exclusion="", item__in=absent.values("item"))
    taken = dict(present.values_list("item").annotate(Count("pk")))
    for pk, item, wanted in list(absent.order_by("pk").values_list("pk", "item", "item__wanted")):
        taken[item] = taken.get(item, 0) + 1
        if taken[item] > wanted:
            trials.filter(pk=pk).update(place="replaced")


def fill_seats(apps: Any, schema_editor: Any) -> None:
    seats = apps.get_model("ratings", "Seat").objects
    members = apps.get_model("ratings", "Member").objects
    is_member = members.filter(study=OuterRef("rater__study"), user=OuterRef("rater__user"))
    seats.filter(~Exists(is_member), rater__user__isnull=False).update(is_removed=True)

    # Only an open link names a rater by their code. It copied its completion URL to their link.
    links = apps.get_model("ratings", "Invitation").objects.order_by("pk")
    for seat in list(seats.filter(rater__name=F("rater__code")).select_related("round")):
        found = links.filter(round=seat.round_id)
        if seat.round.series_id and not found.exists():
            found = links.filter(round__series=seat.round.series_id)
        own_urls = links.filter(rater=seat.rater_id).values("completion_url")
        link = found.filter(completion_url__in=own_urls).last() or found.last()
        seats.filter(pk=seat.pk).update(open_link=link)


def mend_open_rounds(apps: Any, schema_editor: Any) -> None:
    trials = apps.get_model("ratings", "Trial").objects
    # A lease is now the permission to see a picture. Those who may go on get theirs back at once.
    trials.filter(state="open").update(expires_at=None)
    # Bringing a rater back did not take in their late answers.
    stuck = trials.filter(state="late", seat__is_removed=False).values("seat__round")
    rounds = apps.get_model("ratings", "Round").objects
    rounds.filter(state="open", pk__in=stuck).update(unsettled="upgrade")


class Migration(migrations.Migration):
    dependencies = [("ratings", "0002_places_and_hidden_rows")]

    operations = [
        migrations.RunPython(step, migrations.RunPython.noop)
        for step in (fill_places, fill_seats, mend_open_rounds)
    ]
