"""The simulated node, and the episodes in which policies look after it."""
