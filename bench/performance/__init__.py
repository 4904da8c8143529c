"""Measures every target, and writes docs/performance.md: see `tools/dev performance`."""
