"""The library behind `Matmul`, which turns its calls into operations."""
