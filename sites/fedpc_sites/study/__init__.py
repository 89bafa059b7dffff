"""A site's part in a study between institutions.

`agent` connects out to the coordinator that an `invitation` names, and speaks `wire`. It takes
each batch to the `desk`, which applies the budget, asks the site and writes the `audit` log.
"""
