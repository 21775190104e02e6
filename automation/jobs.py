"""Runs one analysis. The row is the truth, so any worker can die at any moment."""

from __future__ import annotations

import faulthandler
import logging
import os
import socket
import sys
from datetime import timedelta
from io import BytesIO
from typing import Any

from django.conf import settings
from django.db import DatabaseError
from django.db.models import F, QuerySet
from django.utils import timezone
from PIL import Image

from automation import supply
from automation.models import Analysis, RoundSource, figures_of
from automation.vision.geometry import Box
from ratings import files, metadata
from ratings.errors import GreycardError
from ratings.models import Round
from ratings.models.studies import new_token

MAX_ATTEMPTS = 3

State = Analysis.State
logger = logging.getLogger(__name__)


def worker_name(pid: int | None = None) -> str:
    return f"{socket.gethostname()[:150]}:{pid or os.getpid()}"


def claim() -> Analysis | None:
    """Take the oldest queued analysis. The attempt counts now, in case it kills this process."""
    queued = Analysis.objects.filter(state=State.QUEUED)
    while candidates := list(queued.order_by("pk").values_list("pk", flat=True)[:8]):
        for pk in candidates:
            token = new_token()
            if queued.filter(pk=pk).update(
                state=State.RUNNING,
                token=token,
                worker=worker_name(),
                attempts=F("attempts") + 1,
                lease_until=timezone.now() + timedelta(seconds=settings.JOB_LEASE),
            ):
                held = Analysis.objects.filter(pk=pk, token=token)
                if analysis := held.select_related("run", "photo").first():
                    return analysis
    return None


def run_next(*, watchdog: bool = False) -> bool:
    """Do one job, if there is one. With `watchdog`, a job that hangs ends this process."""
    analysis = claim()
    if analysis is None:
        return False
    held = Analysis.objects.filter(pk=analysis.pk, token=analysis.token, state=State.RUNNING)
    if watchdog:  # it runs in C, so it fires even while native code holds the interpreter
        faulthandler.dump_traceback_later(
            settings.JOB_TIME_LIMIT, exit=True, file=sys.__stderr__ or 2
        )
    try:
        outcome = _analyse(analysis)
    except GreycardError as error:
        held.update(state=State.FAILED, error=str(error), finished_at=timezone.now())
        return True
    except DatabaseError:
        raise
    except Exception as error:
        logger.exception("Analysis %s failed", analysis.pk)
        release(held, f"{type(error).__name__}: {error}")
        return True
    except BaseException:  # told to stop, which is no fault of the photo's
        held.update(state=State.QUEUED, attempts=F("attempts") - 1)
        raise
    finally:
        if watchdog:
            faulthandler.cancel_dump_traceback_later()
    if held.update(state=State.DONE, error="", finished_at=timezone.now(), **outcome):
        showing = RoundSource.objects.filter(run=analysis.run_id, round__state=Round.State.OPEN)
        supply.supply_rounds(showing, analysis.photo_id)
    return True


def release(running: QuerySet[Analysis], reason: str) -> None:
    """Put jobs back in the queue, or mark them failed if they have had their attempts."""
    running = running.filter(state=State.RUNNING)
    running.filter(attempts__gte=MAX_ATTEMPTS).update(
        state=State.FAILED, error=reason, finished_at=timezone.now()
    )
    running.update(state=State.QUEUED)


def _analyse(analysis: Analysis) -> dict[str, Any]:
    # Imported here, because the web process must load neither torch nor dlib.
    from automation.vision.engine import load_engine
    from automation.vision.pipeline import examine

    options = analysis.run.settings
    box = metadata.box_of(analysis.photo) if options.faces == "boxes" else None
    engine = load_engine(options.engine, settings.DEVICE)
    found = examine(
        files.load(analysis.photo.file), engine, options, box=Box(*box) if box else None
    )
    if found.result.status in ("unreadable", "too_large"):
        # It was read at upload, so this worker differs, or the stored file has been damaged.
        raise GreycardError(found.result.message)
    figures = figures_of(found.result)
    return {
        "figures": figures,
        "status": found.result.status,
        "ita": found.result.ita,
        "calibrated": found.result.calibrated,
        "weights": found.result.weights,
        "flags": f" {' '.join(figures['flags'])} ",
        "backdrop_mask": _png(found.backdrop),
        "skin_mask": _png(found.skin_mask()),
    }


def _png(mask: Image.Image | None) -> bytes | None:
    if mask is None:
        return None
    output = BytesIO()
    mask.convert("1", dither=Image.Dither.NONE).save(output, "PNG", compress_level=3)
    return output.getvalue()
