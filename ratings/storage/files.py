"""Stored files. Their names are random, so that a path says nothing and escapes nowhere."""

import secrets

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage


def store(folder: str, data: bytes) -> str:
    name = secrets.token_hex(16)
    return default_storage.save(f"{folder}/{name[:2]}/{name}", ContentFile(data))


def load(name: str) -> bytes:
    with default_storage.open(name) as file:
        data: bytes = file.read()
    return data


def discard(name: str) -> None:
    default_storage.delete(name)
