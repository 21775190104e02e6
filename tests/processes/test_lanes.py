"""Raters are served whatever else the web process is doing."""

import harness

import contextlib
import os
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from django.conf import settings
from raters import HttpRater

from annotator import web
from ratings.models import Rating, Rendition, Trial
from ratings.storage import files
from ratings.studies import invitations
from tests.support import build, services


def stalled_file():
    """A stored file that blocks whoever opens it, until `release`."""
    name = files.store("photos", b"")
    path = Path(settings.MEDIA_ROOT, name)
    path.unlink()
    os.mkfifo(path)
    return name, path


def being_read(path):
    """Wait until the server has opened a stalled file, and give its other end."""

    def other_end():
        with contextlib.suppress(OSError):
            return os.open(path, os.O_WRONLY | os.O_NONBLOCK)

    return harness.wait_for(other_end)


def release(pipe):
    os.write(pipe, build.WALL)
    os.close(pipe)


def test_neither_slow_pages_nor_a_stuck_picture_stop_the_answers(
    transactional_db, study, as_admin, tmp_path
):
    round = build.opened(build.bulk_set(study, 8))
    cookie = {"Cookie": f"greycard_session={as_admin.cookies['greycard_session'].value}"}
    with (
        services.app_server(tmp_path / "log", "--workers=0") as server,
        ThreadPoolExecutor(web.THREADS) as pool,
    ):
        ana, bo = (
            HttpRater(server.port, invitations.invite_rater(round, name, None).token)
            for name in ("Ana", "Bo")
        )
        pipes, pages = [], []
        for photo in round.image_set.photos.all()[: web.THREADS]:
            photo.file, pipe = stalled_file()
            photo.save()
            url = f"{server.url}/photos/{photo.pk}/thumbnail.jpg"
            pages.append(
                pool.submit(urllib.request.urlopen, urllib.request.Request(url, None, cookie))
            )
            pipes.append(being_read(pipe))
        trials = ana.deal()
        assert ana.answer(trials[0], 3) == "saved"
        for pipe in pipes:
            release(pipe)
        assert [page.result().status for page in pages] == [200] * web.THREADS

        stuck, (name, pipe) = bo.deal()[0], stalled_file()
        shown = Trial.objects.get(token=stuck["token"]).item.rendition_id
        Rendition.objects.filter(pk=shown).update(file=name)
        picture = pool.submit(bo.request, stuck["image"])
        pipe = being_read(pipe)
        assert ana.answer(trials[1], 3) == "saved"
        release(pipe)
        assert picture.result()[0].status == 200

        with socket.create_connection(("127.0.0.1", server.port)) as garbled:
            garbled.sendall(b"nonsense\r\n\r\n")
            assert b" 400 " in garbled.recv(100)
    assert Rating.objects.count() == 2
