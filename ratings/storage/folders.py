import os
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    """Where the database, files and secret live: outside the checkout, which people delete."""
    folder = os.environ.get("GREYCARD_DATA")
    return Path(folder).expanduser().resolve() if folder else user_data_path("greycard", False)
