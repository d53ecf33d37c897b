"""What `s2s_host.torch` offers. Nothing else imports this package, since it needs PyTorch."""
