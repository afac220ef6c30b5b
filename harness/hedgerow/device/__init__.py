"""What runs on the gateway itself. Nothing here imports a training library."""
