"""The s2s firmware: judges windows of samples against physics, and signs them."""
