"""What stands between a repository's commands and the machine."""
