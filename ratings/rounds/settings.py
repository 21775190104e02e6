"""A round's protocol and workload: what is allowed, and what may change when."""

from typing import Any

from django.contrib.auth.models import User

from ratings import naming
from ratings.desk import standing
from ratings.errors import GreycardError
from ratings.models import Round, Study
from ratings.photos import panels
from ratings.scales import FITZPATRICK

MAX_REPEAT_PERCENT = 50


def update_round(round: Round, actor: User | None, **changes: Any) -> None:
    """Change settings. The protocol is frozen once a round opens; the workload is not."""
    with Round.locked(round.pk) as round:
        changes = {name: new for name, new in changes.items() if new != getattr(round, name)}
        if round.state != Round.State.DRAFT and changes.keys() & set(Round.PROTOCOL):
            raise GreycardError("The protocol froze when the round opened. Clone it to change it.")
        if "scale" in changes and round.items.with_known_answer().exists():
            raise GreycardError(
                "The practice and check answers are on the old scale. Remove them first."
            )
        if round.break_ties and changes.get("ratings_per_photo", 0) is None:
            changes["break_ties"] = False  # when all rate everything, nobody is left to ask
        if "name" in changes:
            require_free_name(round.study, changes["name"])
        if "unit" in changes:
            raise GreycardError("Whether a round rates photos or people is set when it is made.")
        if round.asks_again and changes.keys() & set(Round.WORKLOAD):
            asked = round.items.filter(wanted__gt=round.ratings_per_photo)
            round.has_asked_again = round.has_asked_again or asked.exists()
        for name, value in changes.items():
            setattr(round, name, value)
        validate(round)
        round.save()
        if changes.keys() & {"ratings_per_photo", "most_ratings", "break_ties"}:
            standing.settle_after_change(round)
        if "check_mark" in changes:
            standing.judge_checks(round)
        workload = {name: changes[name] for name in Round.WORKLOAD if name in changes}
        round.study.log(actor, "round changed", round=round.pk, fields=sorted(changes), **workload)


def require_free_name(study: Study, name: str) -> None:
    naming.require_free(Round.with_hidden.filter(study=study), name, "a round")


def validate(round: Round) -> None:
    if not round.rating_scale.has_colours and round.reference == Round.Reference.SWATCHES:
        raise GreycardError("The scale has no swatches. Use exemplars, or no reference.")
    if (
        round.most_ratings is not None
        and not 0 < (round.ratings_per_photo or 0) <= round.most_ratings
    ):
        raise GreycardError(
            "Asking again needs a number of ratings per photo that is no more than the most."
        )
    if round.review_machine_gap == 0:
        raise GreycardError("The distance from the machine must be at least 1, or left empty.")
    if round.reference != Round.Reference.EXEMPLARS:
        round.panel = None
    elif round.panel is None and round.scale == FITZPATRICK.key:
        round.panel = panels.default_panel(round.study)
    elif round.panel is None or round.panel.scale != round.scale:
        raise GreycardError(
            f"Exemplars on the {round.rating_scale.name} scale need a panel for that scale. Choose"
            " or make one, or use swatches."
        )
    if round.panel and round.panel.study_id != round.study_id:
        raise GreycardError("The panel belongs to another study.")
    if round.ratings_per_photo == 0 or round.quota == 0:
        raise GreycardError("Ratings per photo and the quota must be at least 1, or left empty.")
    if not round.ratings_per_photo and (round.quota or round.break_ties):
        raise GreycardError(
            "A quota, or an extra rating for ties, needs a number of ratings per photo."
        )
    if round.check_mark > 100:
        raise GreycardError("The pass mark for checks goes up to 100%.")
    if round.repeat_percent > MAX_REPEAT_PERCENT or round.pass_mark > 100:
        raise GreycardError(
            f"Repeats go up to {MAX_REPEAT_PERCENT}%, and the pass mark up to 100%."
        )
