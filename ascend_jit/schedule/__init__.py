"""The order of a core's tiles and the slots that its blocks occupy, as integer arithmetic.

The facade calls these functions as Python and the engine compiles the very same ones.
"""
