"""Short ways to a round's report, and to the tables of a matrix of ratings."""

import numpy as np
import pandas as pd

from annotator.results import load_report
from automation.analysis import runs
from automation.models import Analysis, figures_of
from automation.vision.result import Result
from automation.vision.settings import Settings
from greycard.analysis.tables import Tables
from greycard.report.report import Report
from ratings.models import Photo
from ratings.scales import FITZPATRICK


def report_of(round, *split, **options):
    return Report(load_report.record(round), *split, **options)


def figures(round, *split):
    return {figure.slug: figure for figure in report_of(round, *split).figures()}


def cells(figure):
    return {row[0]: row[1:] for row in figure.texts}


def count_types(ratings, k):
    return np.stack([(ratings == value).sum(1) for value in range(1, k + 1)], 1)


def entries(ratings):
    """From (photos, raters): each type given with its photo and rater, and the number of photos."""
    photo, rater = np.nonzero(ratings > 0)
    return photo, rater, ratings[photo, rater], len(ratings)


def tables_of(ratings):
    """From (photos, raters), with 0 for no rating."""
    unit, rater = np.nonzero(ratings)
    votes = pd.DataFrame({"unit": unit, "rater": rater, "value": ratings[unit, rater].astype(int)})
    units = pd.DataFrame({"name": "", "subject": "", "weight": 1.0}, range(len(ratings)))
    raters = pd.DataFrame({"name": range(ratings.shape[1])})
    return Tables(FITZPATRICK, units, votes.assign(is_first=True), raters)


def measured(study, photos):
    """A set with given results: name -> (ITA or None, calibrated, metadata)."""
    image_set = runs.create_image_set(study, "Measured", Settings("grey"), None)
    image_set.columns = list(next(iter(photos.values()))[2])
    image_set.save()
    made = Photo.objects.bulk_create(
        Photo(image_set=image_set, name=n, metadata=p[2]) for n, p in photos.items()
    )
    run = runs.current_run(image_set)
    results = [
        Result("no_face" if ita is None else "ok", ita=ita, calibrated=c)
        for ita, c, _ in photos.values()
    ]
    Analysis.objects.bulk_create(
        Analysis(
            run=run,
            photo=photo,
            state="done",
            status=r.status,
            ita=r.ita,
            calibrated=r.calibrated,
            figures=figures_of(r),
        )
        for photo, r in zip(made, results, strict=True)
    )
    return image_set
