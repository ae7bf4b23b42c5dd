"""A user's own caller of an operator: the aclnn functions, their arguments and the host's HCCL."""
