"""What the host knows about its boards."""
