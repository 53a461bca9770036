"""Gradients that exist, but are zero, not finite, or of the wrong size."""
