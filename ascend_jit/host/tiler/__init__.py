"""How a tiling is chosen: the cores' shares, then the base block, then what L1 holds."""
