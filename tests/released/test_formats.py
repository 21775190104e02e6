"""Backups made by earlier releases, with what those exported. Never remake these files."""

from pathlib import Path

import pytest

from tests.support.build import read_csv
from tests.support.services import greycard


@pytest.mark.parametrize("release", ["0.1"])
def test_a_released_backup_opens_whole(release, tmp_path):
    folder, env = Path(__file__).with_name(release), {"GREYCARD_DATA": tmp_path / "data"}
    greycard("restore", folder / "backup.zip", **env)
    greycard("export", "--out", tmp_path, **env)
    tables = list(folder.glob("*.csv"))
    assert tables
    for table in tables:
        then, now = (read_csv((at / table.name).read_text("utf-8")) for at in (folder, tmp_path))
        assert [{column: row[column] for column in then[0]} for row in now] == then, table.name
