"""Other tools' cases, turned into source rows."""
