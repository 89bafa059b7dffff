"""What a result holds, as plain data, and its stored form. Exports and pictures read these."""
