"""The jitted replay. Times are in cycles from the start of the launch."""
