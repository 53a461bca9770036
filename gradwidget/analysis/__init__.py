"""Facts derived from a trace, once, for rules and views alike. `facts.Facts` is the way in."""
