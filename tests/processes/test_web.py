"""Raters are served whatever else the web process is doing."""

import harness

import contextlib
import os
import signal
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests
from django.conf import settings
from raters import HttpRater

from annotator.management.server import THREADS
from annotator.services import accounts
from ratings.models import Rating, Rendition, Trial
from ratings.storage import files
from ratings.studies import invitations
from tests.support import build, services

SLOW_PAGES = THREADS - 2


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
        ThreadPoolExecutor(SLOW_PAGES) as pool,
    ):
        ana, bo = (
            HttpRater(server.port, invitations.invite_rater(round, name, None).token)
            for name in ("Ana", "Bo")
        )
        pipes, pages = [], []
        for photo in round.image_set.photos.all()[:SLOW_PAGES]:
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
        assert [page.result().status for page in pages] == [200] * SLOW_PAGES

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


@pytest.mark.parametrize("hard", [256, 4096])
def test_hundreds_of_connections_under_a_limit_of_256_open_files(
    transactional_db, study, tmp_path, hard
):
    """macOS has a soft limit of 256. Under a hard one, connections must take turns."""
    link = invitations.invite_rater(build.opened(build.bulk_set(study, 4)), "Ana", None)
    server = services.app_server(tmp_path / "log", "--workers=0")
    limits = f'ulimit -Sn 256 && ulimit -Hn {hard} && exec "$@"'
    server.command = ["sh", "-c", limits, "sh", *server.command]
    with server, contextlib.ExitStack() as stack:
        for _ in range(500):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
        ana = HttpRater(server.port, link.token)
        trial = ana.deal()[0]
        assert (ana.request(trial["image"])[0].status, ana.answer(trial, 3)) == (200, "saved")
    assert "Too many open files" not in server.log.read_text()


def test_a_body_in_chunks_is_read_and_one_too_large_is_refused(server, admin):
    headers = {"Authorization": f"Bearer {accounts.create_token(admin, 'test')}"}
    headers["Content-Type"] = "application/json"
    made = requests.post(
        f"{server.url}/api/v1/studies/", iter([b'{"name":', b'"Big"}']), headers=headers
    )
    assert (made.status_code, made.json()["name"]) == (201, "Big")
    with socket.create_connection(("127.0.0.1", server.port)) as huge:
        huge.sendall(
            b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999999999\r\n\r\n"
        )
        assert b" 413 " in huge.recv(100)


def test_a_web_process_that_dies_is_replaced_and_none_outlives_the_server(
    transactional_db, tmp_path
):
    with services.app_server(tmp_path / "log", "--workers=0") as server:
        (first,) = server.web_processes()
        os.kill(first, signal.SIGKILL)
        harness.wait_for(lambda: first not in server.web_processes())
        harness.wait_for(lambda: server.web_processes() and services.is_listening(server.port))
        assert requests.get(f"{server.url}/health/").text == "ok\n"
        (second,) = server.web_processes()
        server.stop(signal.SIGKILL)
        harness.wait_for(lambda: not services.is_running(second), 20)
