"""The static site, and the loopback server that shows it."""
