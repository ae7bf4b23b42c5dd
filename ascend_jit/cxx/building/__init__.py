"""From a user's source to a shared library or a program, with the system's compiler."""
