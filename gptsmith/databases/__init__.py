"""Django's SQLite and PostgreSQL backends, fitted to many threads and made to behave alike."""
