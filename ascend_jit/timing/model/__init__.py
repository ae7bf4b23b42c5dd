"""The jitted timing model. It works in closed form, so its cost does not grow with the tile count.

`share` prices one share of C, `dealing` gives the shares to the cores, `cache` finds what misses
L2, and `cores` lets the cores compete for memory and overlaps their pipes. Times are in cycles.
"""
