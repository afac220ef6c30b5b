"""The built-in recovery policies."""
