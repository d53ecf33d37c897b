"""Audits as one HTML file. It holds no script and refers to no other file."""
