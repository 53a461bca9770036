"""Turns what a rule wants changed into edits of the source, as the user typed it."""
