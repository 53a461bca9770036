"""The weights are not those that were meant to be loaded, trained or kept."""
