"""Keeps the figures of docs/performance.md up to date: see `tools/dev performance`."""
