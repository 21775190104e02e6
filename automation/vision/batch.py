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
from typing import NamedTuple

from PIL import Image

from automation.vision.engine import engine_for, use_one_thread
from automation.vision.geometry import Box
from automation.vision.locating import Shot
from automation.vision.places import Places
from automation.vision.ranges import Ranges
from automation.vision.result import Result
from automation.vision.settings import Settings
from ratings.errors import GreycardError
from ratings.reading.images import ImageError, read_file


class PhotoToRate(NamedTuple):
    photo: Path
    mask_out: Path | None = None  # where to write its skin mask
    places: Places = Places()
    mask_in: Path | None = None  # where its skin is
    other: tuple[Path, Places] | None = None  # a photo with the card or chart
    face: Box | None = None


_CHUNK = 8


@dataclass(frozen=True)
class PhotoAnalyser:
    """Rates photos under one set of settings. Each worker process is sent a copy."""

    settings: Settings
    ranges: Ranges
    device: str = "cpu"
    models: Path | None = None

    def __call__(self, tasks: Sequence[PhotoToRate]) -> list[Result]:
        return [self._rate(task) for task in tasks]

    def failure(self, error: ImageError) -> Result:
        return Result(error.status, str(error), ranges=self.ranges, settings=self.settings)

    def _rate(self, task: PhotoToRate) -> Result:
        from automation.vision.pipeline import examine  # a parent of workers needs no dlib

        engine = engine_for(self.settings, self.device, self.models)
        if engine:
            use_one_thread()
        try:
            places = replace(task.places, mask=read_file(task.mask_in) if task.mask_in else None)
            other = Shot(read_file(task.other[0]), task.other[1]) if task.other else None
            photo = read_file(task.photo)
            found = examine(photo, engine, self.settings, self.ranges, task.face, places, other)
        except ImageError as error:
            return self.failure(error)
        except Exception as error:  # one odd file must not end a run of thousands
            return self.failure(ImageError(f"The analysis failed ({error!r})."))
        if task.mask_out and found.picture and (mask := found.skin_mask()):
            try:
                mask.resize(found.picture.size, Image.Resampling.NEAREST).save(task.mask_out)
            except OSError as error:
                raise GreycardError(
                    f"{task.mask_out} cannot be written: {error.strerror}."
                ) from error
        return found.result


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _pool(workers: int) -> ProcessPoolExecutor:
    """Its workers ignore Ctrl-C, which the parent answers."""
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(workers, spawn, signal.signal, (signal.SIGINT, signal.SIG_IGN))


def rate_all(
    analyser: PhotoAnalyser, tasks: Sequence[PhotoToRate], workers: int
) -> Iterator[Result]:
    """One result for each task. With several workers, that holds even if a file crashes one."""
    if workers == 1:
        for task in tasks:
            yield from analyser([task])
        return
    waiting = deque(tasks[start : start + _CHUNK] for start in range(0, len(tasks), _CHUNK))
    while waiting:
        running: deque[Future[list[Result]]] = deque()
        pool = _pool(workers)
        try:
            while waiting:
                while len(running) < min(len(waiting), 3 * workers):
                    running.append(pool.submit(analyser, waiting[len(running)]))
                yield from running.popleft().result()
                waiting.popleft()
        except BrokenProcessPool:
            yield from _rate_singly(analyser, waiting.popleft())
        finally:
            pool.shutdown(cancel_futures=True)


def _rate_singly(analyser: PhotoAnalyser, tasks: Sequence[PhotoToRate]) -> Iterator[Result]:
    """Find out which file it was that ended a worker."""
    remaining = deque(tasks)
    while remaining:
        with _pool(1) as pool:
            try:
                while remaining:
                    yield from pool.submit(analyser, [remaining.popleft()]).result()
            except BrokenProcessPool:
                yield analyser.failure(ImageError("The file crashed the worker that read it."))
