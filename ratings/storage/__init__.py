"""Where things are kept: files, the data folder, and SQLite's write lock."""

from typing import Any


def __getattr__(name: str) -> Any:
    # On demand, because the vision code finds the data folder here and must not load Django.
    if name != "DurableStorage":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ratings.storage.disk import DurableStorage

    return DurableStorage
