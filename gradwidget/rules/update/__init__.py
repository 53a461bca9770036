"""The gradients are sound, and the update makes poor use of them."""
