"""How gradients can flow in one step, and what blocks them."""
