import math
from pathlib import Path

import notchcast_kernels
from notchcast_kernels.jit import is_finite


def test_is_finite():
    assert all(map(is_finite, [0.0, -1e308, 5e-324]))
    assert not any(map(is_finite, [math.nan, math.inf, -math.inf]))


def test_no_kernel_uses_the_isfinite_that_fast_math_can_remove():
    sources = Path(notchcast_kernels.__file__).parent.rglob("*.py")
    assert [path.name for path in sources if "math.isfinite(" in path.read_text()] == []
