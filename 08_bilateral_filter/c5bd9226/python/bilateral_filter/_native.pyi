from typing import TypeVar

_Array = TypeVar("_Array")

def filter(
    src: _Array,
    d: int,
    sigma_color: float,
    sigma_space: float,
    guide: _Array | None,
    border: str,
    no_data: float | None,
    transparent: bool,
    passes: int,
    device: str | None,
) -> _Array: ...
def main() -> int: ...
