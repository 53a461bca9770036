"""The loss asks for something other than what was meant."""
