"""Results ranked, compared and written out."""
