"""What shows whether a model learns: its data, how its weights move, and its train mode."""
