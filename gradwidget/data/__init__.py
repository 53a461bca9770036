"""Plain data that passes between the stages: the trace, the table of operations, and the report's format."""
