"""The pages, rendered on the server from the database alone."""
