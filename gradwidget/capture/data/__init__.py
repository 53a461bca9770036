"""Looks at the batches that go through a model, in training and in scoring."""
