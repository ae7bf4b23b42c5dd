"""`python -m ascend_jit` is the `ascend-jit` command."""

from ascend_jit.cli import main

main(prog_name="ascend-jit")
