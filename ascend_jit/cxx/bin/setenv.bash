# Scripts for CANN source this file. `ascend-jit env` has already set all that they need.
