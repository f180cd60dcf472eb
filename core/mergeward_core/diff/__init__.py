"""What a change did to each file."""
