"""This release. It stands in the source because installed metadata outlives a `git pull`."""

VERSION = "0.3.0"
