"""A graph is used after it was freed or changed, or is kept for too long."""
