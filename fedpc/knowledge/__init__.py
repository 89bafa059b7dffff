"""What is known, or agreed, before a search."""
