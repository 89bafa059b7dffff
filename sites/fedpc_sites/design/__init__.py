"""What a model is fitted to: a sample, the rows that a query may use, and its columns."""
