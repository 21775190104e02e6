"""Migrating, and the ids that the database has given out."""

from django.core.management import call_command
from django.db import connection


def last_id(table: str) -> int:
    """The highest id ever given. The log names erased things by id, so none may be reused."""
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT max(seq) FROM sqlite_sequence WHERE name = %s"
            if connection.vendor == "sqlite"
            else "SELECT pg_sequence_last_value(pg_get_serial_sequence(%s, 'id'))",
            [table],
        )
        return int(cursor.fetchone()[0] or 0)


def set_last_id(table: str, last: int) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
        elif last:
            cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])


def migrate() -> None:
    """SQLite alters a table by copying it, which forgets the ids of its last, erased rows."""
    tables = connection.introspection.table_names() if connection.vendor == "sqlite" else []
    before = {table: last_id(table) for table in tables}
    call_command("migrate", verbosity=0, interactive=False)
    for table, last in before.items():
        if last > last_id(table):
            set_last_id(table, last)
