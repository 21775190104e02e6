import os

# As the `greycard` command does, before NumPy loads: its threads would spin on the other core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
