from collections.abc import Sequence
from typing import Any, TypeVar

_Array = TypeVar("_Array")

class Weights:
    def __init__(
        self,
        packed: object,
        absmax: object,
        nested: tuple[object, object, object] | None,
        shape: Sequence[int],
        quant_type: str,
        blocksize: int,
    ) -> None: ...

def quantize(
    values: _Array, quant_type: str, blocksize: int, nested: bool, device: str | None
) -> list[_Array]: ...
def dequantize(weights: Weights, dtype: str, device: str | None) -> Any: ...  # noqa: ANN401 - like the codes
def matmul(x: _Array, weights: Weights, bias: _Array | None, device: str | None) -> _Array: ...
def has_tensor_cores(weights: Weights, dtype: str) -> bool: ...
def main() -> int: ...
