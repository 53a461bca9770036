"""The score on held-out data does not say what it seems to say."""
