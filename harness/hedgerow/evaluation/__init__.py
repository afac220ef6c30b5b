"""Measurements of a detector, and the statistics that compare them."""
