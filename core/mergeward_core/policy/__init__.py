"""What the operator and a repository ask for."""
