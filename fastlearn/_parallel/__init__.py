"""Share the machine: threads, processes, BLAS and memory."""
