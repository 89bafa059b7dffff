"""A study's dictionary at a site: reading and drafting one, and holding columns to it."""
