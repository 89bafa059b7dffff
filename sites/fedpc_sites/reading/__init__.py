"""From files as people save them to samples.

`sources` finds a site's files, and `tables` reads each into a `Table`. `conversion` turns its
columns into numbers, as they are or as the `dictionary` has them, and `site_data` decides the
site's variables. An error names the site, file, line and column, and never quotes a cell.
"""
