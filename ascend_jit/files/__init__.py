"""Users' text, tables and matrices."""
