"""How models are kept on disk, and how older formats are brought up to date."""
