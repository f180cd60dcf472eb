"""Small faults in changed, covered lines, and whether the tests notice them."""
