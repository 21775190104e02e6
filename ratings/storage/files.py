"""Stored files. Their names are random, so that a path says nothing and escapes nowhere."""

import secrets
from io import BytesIO
from typing import IO

from django.core.files.base import File
from django.core.files.storage import default_storage


def store(folder: str, data: bytes) -> str:
    return store_file(folder, BytesIO(data))


def store_file(folder: str, file: IO[bytes]) -> str:
    name = secrets.token_hex(16)
    return default_storage.save(f"{folder}/{name[:2]}/{name}", File(file, name))


def open_file(name: str) -> IO[bytes]:
    return default_storage.open(name)


def load(name: str) -> bytes:
    with open_file(name) as file:
        data: bytes = file.read()
    return data


def discard(name: str) -> None:
    default_storage.delete(name)
