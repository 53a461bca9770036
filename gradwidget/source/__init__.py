"""Reads the user's source, to name and locate what the run showed."""
