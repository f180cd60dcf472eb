"""Which file of the tree each record of a report is about."""
