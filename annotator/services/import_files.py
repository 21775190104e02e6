"""What an import has read is kept as a file, so that a worker can go on with it after a crash."""

from collections.abc import Iterator
from contextlib import contextmanager

from annotator.models import Operation
from ratings.models import FileToDelete
from ratings.storage import files
from ratings.storage.write_lock import write_transaction


@contextmanager
def kept(content: bytes) -> Iterator[str]:
    """The file's name, in the transaction that starts its operation."""
    file = files.store("operations", content)
    try:
        with write_transaction():
            yield file
    except BaseException:
        files.discard(file)
        raise


@write_transaction()
def release(operation: Operation) -> None:
    """The file has names or embeddings in it, which must not outlast the import."""
    if Operation.objects.filter(pk=operation.pk).exclude(file="").update(file=""):
        FileToDelete.objects.create(name=operation.file)
