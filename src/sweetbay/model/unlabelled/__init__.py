"""Learning from unlabelled rows: they get soft labels, and are counted under those."""
