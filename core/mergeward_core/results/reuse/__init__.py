"""Decides whether an earlier run's result holds for another commit, from what that run read."""
