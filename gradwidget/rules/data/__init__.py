"""The batches or their labels are not what the model should learn from."""
