"""One file per event model: rows -> counts -> scores."""
