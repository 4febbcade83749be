"""Pretrained encoders, which turn a text into a vector. Their libraries are imported only when one is used."""
