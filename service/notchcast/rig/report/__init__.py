"""A replay's report: for a terminal, as JSON, or as one HTML page."""
