"""Django's two backends, fitted to many threads and made to store the same things."""
