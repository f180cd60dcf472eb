"""One commit's coverage by folder and file."""
