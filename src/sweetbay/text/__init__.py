"""Text to counts: folding, scanning, the vocabulary and tf-idf."""
