"""What a site keeps for a study between institutions: its invitation and its state."""
