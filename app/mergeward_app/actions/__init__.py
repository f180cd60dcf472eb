"""Running inside a GitHub Actions job."""
