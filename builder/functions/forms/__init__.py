"""The base classes of the editor's dialogs for functions, and the admin's forms."""
