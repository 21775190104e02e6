"""The installation as a whole: its backups and its database's schema."""
