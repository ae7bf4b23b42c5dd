"""The vector unit's operations on tensors in UB."""
