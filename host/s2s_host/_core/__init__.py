"""The types and the small tools that every other package shares."""
