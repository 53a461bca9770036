"""The model computes something other than what was meant."""
