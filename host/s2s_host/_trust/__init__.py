"""Keys, quarantine marks and certificates: whom this host trusts, and what it vouches for."""
