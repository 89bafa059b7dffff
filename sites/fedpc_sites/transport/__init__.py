"""How requests reach a site: as a Ray actor, or through an agent that connects out."""
