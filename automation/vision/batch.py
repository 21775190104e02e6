"""Rates many files, in order, on as many processes as asked."""

from __future__ import annotations

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from automation.vision.engine import engine_for, use_one_thread
from automation.vision.locating import Shot
from automation.vision.places import Places
from automation.vision.ranges import Ranges
from automation.vision.result import Result
from automation.vision.settings import Settings
from ratings.errors import GreycardError
from ratings.reading.images import ImageError, read_file


class Job(NamedTuple):
    photo: Path
    mask_out: Path | None = None  # where to write its skin mask
    places: Places = Places()
    mask_in: Path | None = None  # where its skin is
    other: tuple[Path, Places] | None = None  # a photo with the card or chart


Task = tuple[Path, Path | None] | Job

_CHUNK = 8


@dataclass(frozen=True)
class Rater:
    settings: Settings
    ranges: Ranges
    device: str = "cpu"
    models: Path | None = None

    def __call__(self, tasks: Sequence[Task]) -> list[Result]:
        return [self._rate(*task) for task in tasks]

    def failure(self, error: ImageError) -> Result:
        return Result(error.status, str(error), ranges=self.ranges, settings=self.settings)

    def _rate(self, *task: Any) -> Result:
        from automation.vision.pipeline import examine  # a parent of workers needs no dlib

        engine = engine_for(self.settings, self.device, self.models)
        if engine:
            use_one_thread()
        job = Job(*task)
        mask_path = job.mask_out
        try:
            places = replace(job.places, mask=read_file(job.mask_in) if job.mask_in else None)
            other = Shot(read_file(job.other[0]), job.other[1]) if job.other else None
            photo = read_file(job.photo)
            found = examine(photo, engine, self.settings, self.ranges, None, places, other)
        except ImageError as error:
            return self.failure(error)
        except Exception as error:  # one odd file must not end a run of thousands
            return self.failure(ImageError(f"The analysis failed ({error!r})."))
        if mask_path and found.picture and (mask := found.skin_mask()):
            try:
                mask.resize(found.picture.size, Image.Resampling.NEAREST).save(mask_path)
            except OSError as error:
                raise GreycardError(f"{mask_path} cannot be written: {error.strerror}.") from error
        return found.result


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C


def _pool(workers: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start_worker)


def rate_all(rater: Rater, tasks: Sequence[Task], workers: int) -> Iterator[Result]:
    """One result for each task. With several workers, that holds even if a file crashes one."""
    if workers == 1:
        for task in tasks:
            yield from rater([task])
        return
    waiting = deque(tasks[start : start + _CHUNK] for start in range(0, len(tasks), _CHUNK))
    while waiting:
        running: deque[Future[list[Result]]] = deque()
        pool = _pool(workers)
        try:
            while waiting:
                while len(running) < min(len(waiting), 3 * workers):
                    running.append(pool.submit(rater, waiting[len(running)]))
                yield from running.popleft().result()
                waiting.popleft()
        except BrokenProcessPool:
            yield from _rate_singly(rater, waiting.popleft())
        finally:
            pool.shutdown(cancel_futures=True)


def _rate_singly(rater: Rater, tasks: Sequence[Task]) -> Iterator[Result]:
    """Find out which file it was that ended a worker."""
    remaining = deque(tasks)
    while remaining:
        with _pool(1) as pool:
            try:
                while remaining:
                    yield from pool.submit(rater, [remaining.popleft()]).result()
            except BrokenProcessPool:
                yield rater.failure(ImageError("The file crashed the worker that read it."))
