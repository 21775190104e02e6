"""A label for each person: from their photos' labels, or from a round that rates people."""

import pytest
from django.test import Client
from django.urls import reverse

from ratings.errors import GreycardError
from ratings.models import Decision, Item, Rating
from ratings.rounds.settings import update_round
from ratings.studies import invitations
from tests.support import build


def people(study, subjects):
    photos = build.bulk_set(study, len(subjects))
    build.describe(
        photos, "image,subject\n" + "".join(f"{n}.png,{s}\n" for n, s in enumerate(subjects))
    )
    return photos


def labels(round):
    return {
        row["subject"]: (row["final"], row["decided_by"]) for row in build.table(round, "subjects")
    }


def test_a_person_gets_a_whole_type_or_a_tie_that_can_be_reviewed(study):
    round = build.opened(people(study, "aaabb"), ratings_per_photo=1)
    build.vote(round, {f"{n}.png": [vote] for n, vote in enumerate((2, 3, 3, 2, 3))})
    assert labels(round) == {"a": ("3", "consensus"), "b": ("", "")}
    assert not list(build.queue(round))
    update_round(round, None, review_people=True)
    round.refresh_from_db()
    (case,) = build.queue(round)
    assert (case.subject, case.reasons, len(case.items)) == ("b", ["tie"], 2)
    build.decide(round, "b", 2)
    build.decide(round, "1.png", 2)
    assert labels(round) == {"a": ("2", "consensus"), "b": ("2", "expert")}

    build.erase(study, list(round.items.filter(pk__in=case.items).values_list("photo", flat=True)))
    assert not Decision.objects.filter(subject="b").exists()


def test_a_rater_sees_up_to_four_photos_of_a_person_and_gives_one_rating(study):
    round = build.opened(people(study, "aaaaaabbc"), unit="person")
    link, client = invitations.invite_rater(round, "Ana", None), Client()
    client.get(reverse("join", args=[link.token]))
    seat = link.rater.seats.get()
    trials = client.post(reverse("api-exchange", args=[seat.key]), [], "application/json").json()[
        "trials"
    ]
    assert sorted(len(trial.get("more_images", [])) for trial in trials) == [0, 1, 3]
    for trial in trials:
        more = trial.get("more_images", [])
        assert {client.get(url).status_code for url in (trial["image"], *more)} == {200}
        assert client.get(f"{trial['image']}?more={len(more)}").status_code == 404
        assert all(Client().get(url).status_code == 403 for url in more)
    build.rate_all(seat, lambda trial: "abc".index(trial.item.photo.metadata["subject"]) + 1)
    assert Rating.objects.count() == 3
    assert [final for final, _ in labels(round).values()] == ["1", "2", "3"]
    assert [row["shown_with"].count(".png") for row in build.table(round)] == [3, 1, 0]


def test_a_persons_ratings_last_as_long_as_one_of_their_photos(study):
    round = build.opened(people(study, "aab"), unit="person")
    build.rate_all(build.seat(round), 4)
    first, second, _ = round.image_set.photos.order_by("pk").values_list("pk", flat=True)
    build.erase(study, [first])
    assert labels(round) == {"a": ("4", "consensus"), "b": ("4", "consensus")}
    assert not Item.objects.filter(photo=first).exists()
    build.erase(study, [second])
    assert (list(labels(round)), Rating.objects.count()) == (["b"], 1)


def test_a_clone_shows_the_same_photos_of_each_person(study):
    round = build.opened(people(study, "aaaaaaab"), unit="person")
    clone = build.clone(round)
    shown = [set(one.items.values_list("photo", "role")) for one in (round, clone)]
    assert shown[0] == shown[1] and len(shown[0]) == 5


def test_a_round_of_people_needs_subjects(study):
    with pytest.raises(GreycardError, match="subject column"):
        build.draft(build.bulk_set(study, 2), unit="person")
