"""Finds the kernels' hot loops in their objects, and checks them. See docs/loops.md."""
