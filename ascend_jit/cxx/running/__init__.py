"""Running built C++ inside this process, whose calls come back to Python as messages."""
