"""Sites that send one file: how a summary is made, and how it stands in for the site."""
