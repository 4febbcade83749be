"""How kernels are compiled and spread over threads."""
