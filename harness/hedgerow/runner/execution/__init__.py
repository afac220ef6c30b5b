"""Jobs run in supervised workers, on this machine or on a cluster. A bad job costs one row."""
