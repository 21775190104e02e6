"""Where things are kept: files, the data folder, and SQLite's write lock."""
