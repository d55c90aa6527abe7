"""OAuth 2 for each person, with discovery and client registration for MCP servers."""
