"""One description of a case, and one function that draws, emulates and judges it."""
