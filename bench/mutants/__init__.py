"""How many broken versions of the kernels in kernels/ the checks catch with no golden output."""
