"""Runs untrusted Python in a confined process.

`pool` hands out each `process.Sandbox`, once `selftest` has passed. `inside` is what runs in it.
"""
