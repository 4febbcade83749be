"""A personal spam filter. Checking a message imports none of NumPy, Numba, Arrow or scikit-learn."""
