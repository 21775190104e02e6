"""When a service fails, work waits and the cause is named."""

import harness

import contextlib
import os
import signal
import sqlite3
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import requests
from raters import HttpRater

from tests.support import build, services
from tests.support.faults import INVITE, TOKEN, fill

pytestmark = pytest.mark.slow


def api_of(token):
    api = requests.Session()
    api.headers["Authorization"] = f"Bearer {token}"
    return api


def upload(api, server, name, data):
    url = api.post(f"{server.url}/api/v1/sets/1/uploads/").json()["files_url"]
    return api.post(server.url + url, files=[("files", (name, data))])


def rows(data, query):
    with contextlib.closing(sqlite3.connect(data / "greycard.sqlite3")) as database:
        return database.execute(query).fetchall()


OPEN = """
from tests.support import build
from ratings.models import ImageSet
build.opened(ImageSet.objects.get())
"""


def test_s3_that_rejects_the_keys_or_is_away(tmp_path):
    with ExitStack() as stack:
        bucket, env = services.s3_server(stack, tmp_path)
        env["GREYCARD_DATA"] = str(data := tmp_path / "data")
        services.greycard("import_images", *build.FACES[:2], "--study=S", **env)
        token, link = services.greycard(
            "shell", "-v0", "-c", OPEN + TOKEN + INVITE, **env
        ).stdout.split()
        wrong, options = (
            env | {"AWS_SECRET_ACCESS_KEY": "wrong"},
            ("--workers=1", "--web-processes=1"),
        )
        with harness.Server(tmp_path / "log", *options, env=wrong) as server:
            harness.wait_for(lambda: server.log.read_text().count("S3 bucket cannot be used") > 4)
            assert (
                "S3 bucket cannot be used"
                in upload(api_of(token), server, "new.jpg", build.face(5)).json()["detail"]
            )
            rater = HttpRater(server.port, link)
            with pytest.raises(ConnectionError, match="503"):
                rater.request(rater.deal()[0]["image"])
        assert "Traceback" not in server.log.read_text()
        assert rows(data, "SELECT DISTINCT state, attempts FROM automation_analysis") == [
            ("queued", 0)
        ]
        for broken in (wrong, env | {"GREYCARD_S3_BUCKET": "absent"}):
            assert (
                "S3 bucket"
                in services.greycard("backup", tmp_path / "b.zip", check=False, **broken).stderr
            )
        with harness.Server(tmp_path / "log", *options, env=env):
            harness.wait_for(
                lambda: rows(data, "SELECT DISTINCT state FROM automation_analysis") == [("done",)]
            )
        bucket.process.kill()
        assert (
            "S3 bucket"
            in services.greycard("backup", tmp_path / "b.zip", check=False, **env).stderr
        )


def test_a_frozen_redis_stops_neither_uploads_nor_the_supervisor(tmp_path, redis):
    env = {"GREYCARD_DATA": str(data := tmp_path / "data"), "REDIS_URL": redis.url}
    services.greycard("import_images", build.FACES[0], "--study=S", **env)
    api = api_of(services.greycard("shell", "-v0", "-c", TOKEN, **env).stdout.strip())
    with harness.Server(tmp_path / "log", "--workers=0", "--web-processes=1", env=env) as server:
        assert upload(api, server, "first.jpg", build.face(1)).json()["added"] == 1
        redis.process.send_signal(signal.SIGSTOP)
        with ThreadPoolExecutor(1) as pool:
            assert (
                pool.submit(upload, api, server, "new.jpg", build.face(2))
                .result(40)
                .json()["added"]
                == 1
            )
        harness.wait_for(lambda: server.log.read_text().count("Redis is not reachable") >= 2)
    assert (server.process.returncode, rows(data, "SELECT count(*) FROM ratings_photo")) == (
        0,
        [(3,)],
    )


def test_rediss_checks_the_certificate(tmp_path):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", harness.free_port()
    make = [
        services.program("openssl"),
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
    ]
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(make + names, check=True, capture_output=True)
    command = [
        services.program("redis-server"),
        "--bind",
        "127.0.0.1",
        "--port",
        "0",
        "--tls-port",
        str(port),
    ]
    command += [
        "--tls-cert-file",
        certificate,
        "--tls-key-file",
        key,
        "--tls-auth-clients",
        "no",
        "--save",
        "",
    ]
    with ExitStack() as stack:
        services.started(stack, command, tmp_path / "log")
        harness.wait_for(lambda: services.is_listening(port))
        said = [
            services.greycard(
                "import_images",
                photo,
                "--study=S",
                GREYCARD_DATA=tmp_path / "data",
                REDIS_URL=f"rediss://127.0.0.1:{port}/0{query}",
            ).stderr
            for photo, query in zip(build.FACES, ("", f"?ssl_ca_certs={certificate}"), strict=False)
        ]
    assert "CERTIFICATE_VERIFY_FAILED" in said[0]
    assert "Redis" not in said[1]


def test_a_zip_needs_no_room_in_the_temporary_folder(tmp_path, disk):
    env = {"GREYCARD_DATA": str(tmp_path / "data"), "TMPDIR": str(disk)}
    services.greycard("import_images", build.FACES[0], "--study=S", **env)
    api = api_of(services.greycard("shell", "-v0", "-c", TOKEN, **env).stdout.strip())
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        archive.writestr("padded.jpg", build.face(1) + os.urandom(8_000_000))
    fill(disk, 1_000_000)
    with harness.Server(tmp_path / "log", "--workers=0", "--web-processes=1", env=env) as server:
        assert (
            upload(api, server, "more.zip", (tmp_path / "more.zip").read_bytes()).json()["added"]
            == 1
        )


@pytest.mark.parametrize("database", ["SQLite", "PostgreSQL"])
def test_two_first_starts_at_once(tmp_path, database):
    env = {"GREYCARD_DATA": str(tmp_path / "data")}
    with ExitStack() as stack, ThreadPoolExecutor(2) as pool:
        if database == "PostgreSQL":
            env["DATABASE_URL"] = stack.enter_context(services.postgres()).url
        servers = [
            harness.Server(tmp_path / f"{n}.log", "--workers=0", "--web-processes=1", env=env)
            for n in "ab"
        ]
        list(pool.map(stack.enter_context, servers))
        harness.wait_for(lambda: all("/setup/" in server.log.read_text() for server in servers))
        said = "".join(server.log.read_text() for server in servers)
    assert (said.count("Loading the demo"), "Traceback" in said) == (1, False)
    assert len({line.split("/setup/")[1] for line in said.splitlines() if "/setup/" in line}) == 1
