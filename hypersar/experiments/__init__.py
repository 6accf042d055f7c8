"""Run folders, reports, and the critiquing simulation."""
