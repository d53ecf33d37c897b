"""From the bytes a board sends to a verified recording. docs/format.md describes both."""
