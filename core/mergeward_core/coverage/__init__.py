"""Coverage reports in, a verdict on the changed lines out."""
