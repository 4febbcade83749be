"""Metrics, cross-validation and the HTML report."""
