"""The seam between searches and data: batches of queries, their replies, and an oracle."""
