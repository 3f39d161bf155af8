"""Arithmetic on arrays. Kernels trust their input and know nothing of files or options."""
