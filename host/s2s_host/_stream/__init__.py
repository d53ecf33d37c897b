"""From the bytes a board sends to a verified recording. docs/formats.md describes both."""
