"""From a stored delivery to Check Runs and a comment: inbox, plan, gates, publish."""
