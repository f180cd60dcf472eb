"""Decides one gate of a run."""
