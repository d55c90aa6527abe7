"""People, invitations, API keys, stored secrets and rate limits."""
