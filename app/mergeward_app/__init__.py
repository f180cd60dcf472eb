"""Talks to the outside: GitHub, HTTP, the database and the terminal."""
