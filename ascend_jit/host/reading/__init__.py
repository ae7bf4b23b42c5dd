"""The readers behind `load_tiling`, one for each form of file."""
