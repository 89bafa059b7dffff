"""Models of a sample: regressions, covariances and tables of counts."""
