"""The magics, and what they do in an IPython shell."""
