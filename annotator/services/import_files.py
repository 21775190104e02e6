"""What an import has read is kept as a file, so that a worker can go on with it after a crash."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from django.db.models import Q

from annotator.models import Operation
from ratings.models import FileToDelete
from ratings.photos import new_files
from ratings.storage import files
from ratings.storage.write_lock import write_transaction


@contextmanager
def kept(content: bytes) -> Iterator[str]:
    """The file's name, in the transaction that starts its operation."""
    (name,) = new_files.reserve("operations")
    try:
        files.save(name, BytesIO(content))
        with write_transaction():
            new_files.keep([name])
            yield name
    except BaseException:
        new_files.give_up(Q(name=name))
        raise


@write_transaction()
def release(operation: Operation) -> None:
    """The file has names or embeddings in it, which must not outlast the import."""
    if Operation.objects.filter(pk=operation.pk).exclude(file="").update(file=""):
        FileToDelete.objects.create(name=operation.file)
