"""Pictures of results, as SVG. Graphviz places the boxes and lines; the rest is drawn here."""
