"""The Compose file and the package. No image is built: the commands run as plain processes."""

import harness

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
from raters import HttpRater

from tests.processes.test_faults import INVITE
from tests.support import build, services

pytestmark = pytest.mark.slow


def started(stack, command, log, env=None):
    process = subprocess.Popen(
        command,
        env=env,
        stdout=stack.enter_context(log.open("a")),
        stderr=subprocess.STDOUT,
        cwd=log.parent,
    )
    stack.callback(process.wait)
    stack.callback(process.terminate if env else process.kill)
    return process


def s3_server(stack, folder):
    """SeaweedFS on loopback ports, with one bucket."""
    boto3 = pytest.importorskip("boto3")
    names = ("master.port", "volume.port", "filer.port", "s3.port")
    ports = {name + kind: harness.free_port() for name in names for kind in ("", ".grpc")}
    keys = {"accessKey": "greycard", "secretKey": "test-secret"}
    identity = {
        "name": "test",
        "credentials": [keys],
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    options = [
        f"-dir={folder}",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
        "-s3",
        f"-s3.config={folder}/s3.json",
    ]
    options += [
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=20",
    ]
    started(
        stack,
        [services.program("weed"), "server", *options, *(f"-{k}={v}" for k, v in ports.items())],
        folder / "weed.log",
    )
    harness.wait_for(lambda: services.is_listening(ports["s3.port"]), what="SeaweedFS")
    url = f"http://127.0.0.1:{ports['s3.port']}"
    client = boto3.client(
        "s3",
        "us-east-1",
        endpoint_url=url,
        aws_access_key_id="greycard",
        aws_secret_access_key="test-secret",
    )
    client.create_bucket(Bucket="faces")
    env = {"GREYCARD_S3_URL": url, "GREYCARD_S3_BUCKET": "faces", "AWS_DEFAULT_REGION": "us-east-1"}
    return client, env | {"AWS_ACCESS_KEY_ID": "greycard", "AWS_SECRET_ACCESS_KEY": "test-secret"}


def test_the_compose_services_run_the_demo_and_share_files_through_s3(tmp_path, redis, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    compose = [services.program("docker-compose"), "config", "--format=json"]
    defined = json.loads(subprocess.check_output(compose, cwd=harness.ROOT))["services"]
    assert {name for name, service in defined.items() if "healthcheck" not in service} == {
        "secrets"
    }
    make_secret = [
        part.replace("/secrets", str(tmp_path)) for part in defined["secrets"]["entrypoint"]
    ]
    subprocess.run(make_secret, check=True)
    assert len((tmp_path / "database-password").read_text()) > 30

    port = str(harness.free_port())
    with ExitStack() as stack:
        postgres = stack.enter_context(services.postgres())
        bucket, env = s3_server(stack, tmp_path)
        env |= {"DATABASE_URL": postgres.url, "REDIS_URL": redis.url, "GREYCARD_URL": ""}
        env["DATABASE_PASSWORD_FILE"] = str(tmp_path / "database-password")
        assert set(defined["web"]["environment"]) <= set(env)
        whole = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"} | env
        whole["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{whole['PATH']}"
        for name in ("web", "worker", "sweeper"):
            own = whole | {"GREYCARD_DATA": str(tmp_path / name)}  # as on three machines
            command, (_, *check) = (
                [part.replace("8000", port).replace("0.0.0.0", "127.0.0.1") for part in parts]
                for parts in (defined[name]["command"], defined[name]["healthcheck"]["test"])
            )
            started(stack, command, tmp_path / f"{name}.log", own)
            harness.wait_for(
                lambda c=check, e=own: not subprocess.run(c, env=e, capture_output=True).returncode,
                90,
                name,
            )

        connection = stack.enter_context(psycopg.connect(postgres.url, autocommit=True))
        harness.wait_for(
            lambda: (
                connection.execute("SELECT count(ita) FROM automation_analysis").fetchone() == (48,)
            )
        )
        rater = HttpRater(
            int(port), services.greycard("shell", "-v0", "-c", INVITE, **env).stdout.strip()
        )
        assert build.pixels_of(rater.request(rater.deal()[0]["image"])[1]).shape == (500, 400, 3)
        assert bucket.list_objects_v2(Bucket="faces")["KeyCount"] > 48 + 6
    assert not list(tmp_path.glob("*/files"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_serves_the_demo_and_rates_from_another_folder(tmp_path, source):
    pip, offline = [sys.executable, "-m", "pip", "-q"], ["--no-deps", "--no-build-isolation"]
    if source == "git" and not (shutil.which("git") and (harness.ROOT / ".git").exists()):
        pytest.skip("needs a git checkout")
    origin = f"git+{harness.ROOT.as_uri()}" if source == "git" else harness.ROOT
    subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, origin], check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    subprocess.run(
        [
            *pip,
            "--python",
            tmp_path / "env/bin/python",
            "install",
            "--no-deps",
            *tmp_path.glob("*.whl"),
        ],
        check=True,
    )
    (site,) = tmp_path.glob("env/lib/*/site-packages")
    assert {path.name for path in site.iterdir() if "-" not in path.name} == {
        "annotator",
        "automation",
        "greycard",
        "ratings",
    }
    # This lends it our dependencies, but not our link to the checkout.
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    server = harness.Server(
        tmp_path / "log",
        "--workers=0",
        "--web-processes=1",
        env={"GREYCARD_DATA": str(tmp_path / "data")},
    )
    server.command[:2] = [command := tmp_path / "env/bin/greycard"]
    with server:
        assert urllib.request.urlopen(f"{server.url}/static/desk/desk.js").status == 200
        assert b"no account yet" in urllib.request.urlopen(server.url).read()
    assert sum(path.is_file() for path in (tmp_path / "data/files").rglob("*")) == 48 + 6
    rated = subprocess.check_output(
        [command, "ita", site / "ratings/photos/exemplars"], cwd=tmp_path, env=server.env, text=True
    )
    assert [row["type"] for row in build.read_csv(rated)] == list("123456")
