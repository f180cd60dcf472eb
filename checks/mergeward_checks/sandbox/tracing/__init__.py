"""Records every path that a command and its children open, list or look up."""
