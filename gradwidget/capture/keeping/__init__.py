"""Keeps what the experiments need: the torch calls of a few steps, and copies of what they read."""
