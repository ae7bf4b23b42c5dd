"""A user's own caller of an operator: the aclnn functions, their arguments, and HCCL's host side."""
