"""A call that autograd refuses."""
