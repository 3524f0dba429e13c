"""report.html and its charts: the only part that needs matplotlib."""
