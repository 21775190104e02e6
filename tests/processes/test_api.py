import harness

import json
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from annotator.services import accounts
from tests.support import build, services


def test_the_documented_script_runs_a_study(transactional_db, admin, tmp_path):
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        for path in build.FACES[:8]:
            archive.write(path, path.name)
    with services.app_server(tmp_path / "log", "--workers=1") as server:
        script = [sys.executable, harness.ROOT / "docs/examples/study.py", server.url]
        output = subprocess.check_output(
            [*script, accounts.create_token(admin, "t"), tmp_path / "photos.zip"], text=True
        )
    assert [
        (row["image"], row["rater_ada"], row["auto_status"]) for row in build.read_csv(output)
    ] == [(path.name, "-1", "ok") for path in build.FACES[:8]]


def test_the_documented_script_plots_a_study(server, study, admin, as_admin, tmp_path):
    round = build.imported(study, {str(n): {"A": n % 5 + 1, "B": n % 6 + 1} for n in range(40)})
    script = [
        sys.executable,
        harness.ROOT / "docs/examples/plot.py",
        f"{server.url}/studies/{study.pk}/",
    ]
    printed = subprocess.check_output(
        [*script, accounts.create_token(admin, "t"), tmp_path / "a.png"], text=True
    )
    report = json.loads(as_admin.get(f"/api/v1/rounds/{round.pk}/exports/report.json").getvalue())
    assert float(build.read_csv(printed)[0]["value"]) == report["agreement"]["alpha_ordinal"]
    assert build.pixels_of(tmp_path / "a.png").std() > 10


def test_results_and_ratings_come_in_pages(study, as_admin):
    round = build.opened(build.bulk_set(study, 201))
    build.rate_all(build.seat(round), 4, most=2)
    first = as_admin.get(f"/api/v1/rounds/{round.pk}/results/").json()
    rows = first["results"] + as_admin.get(first["next"]).json()["results"]
    assert (len(first["results"]), len({row["photo"] for row in rows})) == (200, 201)
    assert [row["votes"] for row in rows if row["consensus"]] == [{"Ana": 4}] * 2
    ratings = as_admin.get(f"/api/v1/rounds/{round.pk}/ratings/").json()["results"]
    assert [(row["value"], row["fused"]) for row in ratings] == [(4, True)] * 2


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(server, admin, study, tmp_path):
    photos = build.image_set(study, 2)
    round = build.opened(photos)
    own = build.invitations.seat_member(round, admin)
    # Real ids, so that requests get past the 404 to the code behind it.
    ids = {
        "studies": study.pk,
        "sets": photos.pk,
        "uploads": photos.uploads.get().pk,
        "rounds": round.pk,
    }
    config = f'[parameters]\nkey = "{own.key}"\n'
    for kind, pk in ids.items():
        config += (
            f'[[operations]]\ninclude-path-regex = "^/api/v1/{kind}/"\nparameters ='
            f" {{ id = {pk} }}\n"
        )
    (tmp_path / "schemathesis.toml").write_text(config)
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{server.url}/api/v1/schema/",
    ]
    command += ["--checks=not_a_server_error", "--phases=fuzzing", "--max-examples=15", "--seed=1"]
    command += [f"--header=Authorization: Bearer {accounts.create_token(admin, 't')}"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]
    assert photos.uploads.count() > 1
