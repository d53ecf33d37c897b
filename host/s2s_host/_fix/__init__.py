"""Writes mended copies of recordings, audits them, and repeats a copy from its original.

The audit finds and proves the corrections. This package chooses among them, applies them and records them.
"""
