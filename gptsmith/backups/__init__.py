"""A backup is a zip of an SQLite database, the files and the keys, wherever they were kept."""
