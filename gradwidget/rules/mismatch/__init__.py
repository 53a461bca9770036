"""PyTorch refuses tensors that do not fit together."""
