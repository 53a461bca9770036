"""From a trace to a report: runs the rules, ranks their findings, and adds the table, graph and verdict."""
