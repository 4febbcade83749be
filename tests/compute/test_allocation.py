import platform

import pytest

SCRATCH = """
import resource, numpy as np
from sweetbay.compute.allocation import reusing_memory

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(50):
        np.ones(1 << 18)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

with reusing_memory():
    inside = faults()
print(10 * inside < faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc has these settings.")
def test_scratch_arrays_reuse_their_pages_inside_the_block_only(python, monkeypatch):
    monkeypatch.setenv("MALLOC_TRIM_THRESHOLD_", "65536")
    assert python("-c", SCRATCH) == "True\n"
