"""Turns the files of `lanewise bench --json` into one page, or compares two of them."""
