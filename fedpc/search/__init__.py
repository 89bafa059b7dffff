"""Searches: they put batches of queries to a tester and never see a row."""
