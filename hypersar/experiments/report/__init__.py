"""Compare runs: tables, paired tests, slices and plots."""
