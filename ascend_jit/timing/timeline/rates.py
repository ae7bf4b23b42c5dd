"""What single operations cost on an Atlas A2, in cycles. docs/profiling.md names the sources."""

# A vector instruction's cycles for each repeat, on 16-bit and on 32-bit elements. Others take 1.
REPEAT_CYCLES = {
    **dict.fromkeys(["exp", "ln", "sqrt", "div"], (4, 2)),
    **dict.fromkeys(["muladddst", "gathermask"], (2, 2)),
    **dict.fromkeys(["sort32", "mrgsort"], (16, 16)),
    "reducerepeat": (7, 7),
    "reducedatablock": (7, 1),
    "gather": (128 / 5, 64 / 5),
    "gatherb": (3, 3),
}
# A high-level call's function, as so many instructions like each of these. Those of two sources
# take twice their time, since the usual sizes of tensor put the two in the same groups of banks.
LIKE = (("adds", 1), ("add", 2), ("exp", 1), ("div", 2))
FORMULAS = {
    "gelu": (7, 3, 2, 1),
    "fast_gelu": (8, 4, 2, 0),
    "sigmoid_gelu": (2, 0, 1, 1),
    "fast_sigmoid_gelu": (3, 1, 1, 0),
    "clipped_gelu": (10, 2, 0, 1),
    "fast_clipped_gelu": (11, 3, 0, 0),
    "gelu_gate": (4, 1, 1, 1),
    "log2": (1, 0, 1, 0),
    "log10": (1, 0, 1, 0),
    "taylor_exp": (8, 12, 1, 0),
    "sigmoid": (3, 0, 1, 1),
    "silu": (2, 0, 1, 1),
    "swish": (2, 0, 1, 1),
    "tanh": (5, 0, 1, 1),
    "erf": (14, 9, 0, 1),
    "frac": (1, 1, 0, 0),
    "sign": (4, 0, 0, 0),
}
VECTOR_CYCLES = 22.0  # around an instruction's repeats, even back to back
SHARED_BANK_CYCLES = 1.8  # of a repeat that reads a bank while the one before writes it
L0_LOAD_CYCLES = 4.0  # that each of a stream of loads adds. The rest of its overhead is latency
ON_CHIP_BYTES_PER_CYCLE = 256.0  # of a fill, or of a copy within UB
VECTOR_CORE_BYTES_PER_CYCLE = 64.0  # to and from GM
COPY_CYCLES = 16.0  # that each of a stream of copies adds

# The scalar unit's cycles, with the kernel's own arithmetic around the call.
FLAG_ISSUE, QUEUE_ISSUE, CALL_ISSUE, ACCESS_ISSUE = 1.0, 12.0, 10.0, 11.0

PLAIN_HBM_COST = 1.6 / 1.5  # copies that do not convert to NZ reach 1.5 of the nominal 1.6 TB/s
BURST_BYTES = 1024.0  # of HBM's time that each copy which misses loses
IN_STEP_CYCLES = 2000.0  # two cores that read a line within this time read it together
FLAG_CYCLES = 240.0  # from one core's flag to another's
QUEUED_STEPS = 8.0  # of K, by which a Matmul's scalar unit and its loads may lead the cube
MESSAGE_CYCLES = 480.0  # a Matmul's request is written to L2 and read there

# The relative error of a launch with operations of its own, and of one with a Matmul beside them.
OWN_WORK_ERROR, FUSED_ERROR = 0.15, 0.2
