"""Times the Python package beside the peers that are reached through Python."""
