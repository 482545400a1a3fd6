from collections.abc import Sequence
from typing import TypeAlias, TypeVar

_Array = TypeVar("_Array")
_Table: TypeAlias = str | Sequence[float] | None

class Transform:
    def __init__(
        self,
        *,
        scale: float | None,
        inverse: bool,
        signs: _Table,
        sign_seed: int | None,
        block: int | None,
        convention: str,
        order: int | None,
        matrix: _Table,
    ) -> None: ...
    def padded_width(self, width: int) -> int: ...
    def apply(self, x: _Array, device: str | None) -> _Array: ...
    def quantize(
        self,
        x: _Array,
        format: str,
        group: int | None,
        clip: float,
        global_scale: object,
        device: str | None,
    ) -> list[_Array]: ...

def main() -> int: ...
