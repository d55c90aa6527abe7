"""GPTs: their specs, drafts, versions and sharing, and the editor's pages."""
