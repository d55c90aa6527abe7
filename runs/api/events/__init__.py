"""The server-sent events of each API: one `streaming.EventWriter` for each."""
