"""Runs a suite against mutants, in a workdir of its own."""
