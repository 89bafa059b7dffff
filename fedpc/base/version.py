"""This release, and the format of all that it writes."""

# It stands in the source because a package's installed metadata outlives a `git pull`.
VERSION = "0.3.0"
# Every earlier format is still read.
FORMAT = 3
