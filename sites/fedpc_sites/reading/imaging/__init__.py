"""What only fMRI needs: from a pipeline's files to clean series of regions."""
