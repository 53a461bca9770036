"""The graph does not lead from the loss to what should learn."""
