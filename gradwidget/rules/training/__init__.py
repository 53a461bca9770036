"""Mistakes in the training loop and the optimizer."""
