from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from raters import HttpRater

from ratings.models import Trial
from ratings.studies import invitations
from tests.support import build


def test_twenty_racing_raters_give_every_photo_exactly_n_ratings(server, study):
    round = build.opened(build.bulk_set(study, 120), ratings_per_photo=3)
    raters = [
        HttpRater(server.port, invitations.invite_rater(round, f"r{n}", None).token)
        for n in range(20)
    ]

    def rate(rater):
        outcomes = []
        while trials := rater.deal():
            outcomes += [rater.answer(trial, 3) for trial in trials[:2]]
        return outcomes

    with ThreadPoolExecutor(20) as pool:
        outcomes = list(pool.map(rate, raters))
    assert Counter(outcome for some in outcomes for outcome in some) == {"saved": 360}
    assert all(outcomes)
    assert {row["n"] for row in build.table(round)} == {"3"}
    assert set(Trial.objects.values_list("state", flat=True)) == {"counted"}
