"""A noisy-channel spelling corrector: the word c that maximises P(c) P(typed | c)."""
