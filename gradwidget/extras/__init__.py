"""Tools beside the report: `overfit`, `make_dot` and `check_exercise`."""
