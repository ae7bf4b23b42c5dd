"""Operator projects: `op_host/` and `op_kernel/`, built and called as an `mc2` operator."""
