"""Users' files <-> Arrow batches."""
