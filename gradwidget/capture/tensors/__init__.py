"""Reads tensors and live graphs into plain data, without changing or keeping them."""
