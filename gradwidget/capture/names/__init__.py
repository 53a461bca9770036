"""Ties what was observed to the user's lines, modules and variables."""
