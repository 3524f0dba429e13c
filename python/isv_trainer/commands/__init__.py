"""The command lines: the only part that prints. They import NumPy late, so that --help and --setup need none."""
