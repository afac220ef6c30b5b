"""A suite becomes jobs, and jobs become results."""
