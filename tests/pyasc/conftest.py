from ascend_jit import pyasc

pyasc.install()  # before the test modules import asc
