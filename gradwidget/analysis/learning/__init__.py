"""Whether the model learns: what its axes and values stand for, what the loss asks, and how the run went."""
