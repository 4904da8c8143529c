"""Checks that the tests can fail, by planting one fault at a time in a copy of the tree."""
