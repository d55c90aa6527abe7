"""Flows: the graphs of nodes that every architecture but the agent runs."""
