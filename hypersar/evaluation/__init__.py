"""Full-catalogue evaluation."""
