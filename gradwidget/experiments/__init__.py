"""Answers what watching cannot, by computing again on copies."""
