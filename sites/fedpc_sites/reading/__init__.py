"""From files as people save them to samples.

`sources` finds a site's files, `formats` reads each into a `Table`, `cells` turns its columns
into numbers, and `holdings` decides the site's variables and splits its samples. An error names
the site, file, line and column, and never quotes a cell.
"""
