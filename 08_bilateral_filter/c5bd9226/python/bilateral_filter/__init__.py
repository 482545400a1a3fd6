"""OpenCV's bilateral filter, on arrays of NumPy, PyTorch and CuPy."""

import sys
from typing import TypeVar

from . import _native

__all__ = ["bilateral_filter"]

Array = TypeVar("Array")

# By the values of OpenCV's BORDER_ constants.
_BORDERS = {0: "constant", 1: "replicate", 2: "reflect", 3: "wrap", 4: "reflect101"}


def bilateral_filter(
    src: Array,
    d: int,
    sigma_color: float,
    sigma_space: float,
    *,
    guide: Array | None = None,
    border: str | int = "reflect101",
    no_data: float | None = None,
    skip_transparent: bool = False,
    passes: int = 1,
    device: str | None = None,
) -> Array:
    """`cv2.bilateralFilter` or, with a `guide`, `cv2.ximgproc.jointBilateralFilter`.

    `src` is (height, width), (height, width, channels) or a batch of the latter, of uint8, uint16
    or float32. A fourth channel is alpha, and is copied. `sigma_color` is in the units of the
    samples, or of the guide's. Pixels that are NaN or `no_data` weigh nothing and stay as they are.

    An array on a card is used there, on its framework's current stream. One on the host takes the
    CPU, or with `device="cuda"` goes to the card and back. The result is of the same kind as `src`.
    """
    needs_gradient = any(getattr(array, "requires_grad", False) for array in (src, guide))
    if needs_gradient and sys.modules["torch"].is_grad_enabled():
        raise ValueError("the filter records no gradient; use torch.no_grad()")
    name = border if isinstance(border, str) else _BORDERS.get(border, str(border))
    return _native.filter(
        src, d, sigma_color, sigma_space, guide, name, no_data, skip_transparent, passes, device
    )
