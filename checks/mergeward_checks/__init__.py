"""Runs things in a directory. Knows no GitHub API, HTTP server or database."""
