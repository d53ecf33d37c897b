"""Version 1 of the laws."""
