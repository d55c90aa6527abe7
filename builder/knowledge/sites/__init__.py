"""Reads whole sites into collections, and keeps them current. `crawler` is the place to start."""
