"""The methods text's paragraph on the raters."""

from __future__ import annotations

from greycard.report.prose import Prose, was
from greycard.report.record import Procedure, Record
from ratings.writing import counted


def _qualifying(prose: Prose, record: Record, done: Procedure) -> None:
    """How raters were tested, going by their answers and not by the round's settings."""
    mark, scores = record.protocol["pass_mark"] / 100, done.practice
    if scores:
        span = " to ".join(dict.fromkeys(f"{one:.0%}" for one in (min(scores), max(scores))))
        photos = counted(done.roles.get("practice", 0), "photo")
        prose.say(f"Raters first practised on {photos} with known answers, and got {span} right.")
    if below := sum(score < mark for score in scores):
        who = counted(below, "rater")
        prose.say(f"{who} fell short of the {mark:.0%} asked for, and {was(below)} let in anyway.")
    elif scores and mark:
        prose.say(f"All met a pass mark of {mark:.0%}.")
    away = done.turned_away
    prose.say(f"The practice turned away {counted(away, 'further rater')}.", away)
    for kind, noun in {"repeat": "hidden repeat", "check": "hidden check"}.items():
        given = done.answered.get(kind, 0)
        prose.say(f"Raters answered {counted(given, noun)}.", given)
        prose.departs(f"{noun}s", given)
    prose.departs("a practice", scores)
    failed = int(record.tables.raters.failed_checks.sum())
    if (needed := record.protocol["check_mark"]) and done.roles.get(
        "check", 0
    ) >= done.fewest_checks:
        prose.say(
            f"A rater who passed under {needed}% of {done.fewest_checks} or more checks was left"
            f" out, which applied to {counted(failed, 'further rater') if failed else 'nobody'}."
        )
        prose.say(f"An admin waived that rule for {counted(done.waived, 'rater')}.", done.waived)
    prose.departs("raters left out", failed)


def describe(prose: Prose, record: Record, done: Procedure) -> None:
    data, protocol, active = record.tables, record.protocol, record.tables.active
    each = data.labels.votes.map(len).tolist() or [0]
    low, high = min(each), max(each)
    ratings = counted(low, "rating") if low == high else f"{low} to {high} ratings"
    who = "Unnamed raters" if data.is_anonymous else counted(len(active), "rater")
    prose.say(f"{who} gave {ratings} a {protocol['unit']}.")
    asked_again = data.votes.unit[~data.votes.is_first].nunique()
    why = (
        "where those disagreed"
        if protocol["most_ratings"] or protocol["imported"]
        else "after a tie"
    )
    prose.say(
        f"Each had {protocol['ratings_per_photo']} at first, and {asked_again:,} got more {why}.",
        asked_again,
    )
    simulated, sighted = sum(active.kind == "simulated"), sum(~active.is_blind)
    excluded, gone = (
        sum((data.raters.exclusion != "") & ~data.raters.failed_checks),
        record.withdrawals,
    )
    prose.say(f"Of the raters, {simulated} {was(simulated)} simulated.", simulated)
    prose.say(
        f"{counted(sighted, 'rater')} could read the results, so {was(sighted)} not blind.", sighted
    )
    prose.say(f"The ratings of {counted(excluded, 'further rater')} were left out.", excluded)
    prose.say(f"{counted(gone, 'rater')} withdrew, and their ratings were not used.", gone)
    prose.departs("simulated raters", simulated)
    prose.departs("raters who were not blind", sighted)
    prose.departs("raters left out", excluded)
    prose.departs("other than three ratings a photo", (low, high) != (3, 3))
    prose.departs("a pool of raters who each saw some of the photos", high < len(active))
    prose.departs("further ratings only where raters disagreed", asked_again)
    _qualifying(prose, record, done)
