"""The organisation's checks, run across every installed repository."""
