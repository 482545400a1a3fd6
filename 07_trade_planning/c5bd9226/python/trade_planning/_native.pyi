from ._arrays import Array

class Solving:
    def __init__(
        self,
        nodes: int,
        ends: list[Array],
        capacities: Array,
        is_whole: bool,
        shift: int,
        device: str,
    ) -> None: ...
    def set_capacity(self, tail: int, head: int, capacity: str) -> None: ...
    def solve(
        self, source: int, sink: int, wants_flows: bool
    ) -> tuple[int, int, float, bytearray, bytearray | None]: ...

def grid_cut(
    source_caps: Array, sink_caps: Array, weights: list[Array], device: str
) -> tuple[float, bytearray]: ...
def main() -> int: ...
