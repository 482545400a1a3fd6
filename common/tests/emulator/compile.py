"""Compiles a kernel file for the emulator: compile.py SOURCE [NVRTC's options].

Writes the shared library `image` and the messages `log` beside the source.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

KERNEL = re.compile(r"__global__\s+void\s+(?:__launch_bounds__\(([^{;]*?)\)\s+)?(\w+)\s*\(")
UNROLL = re.compile(r"#pragma unroll.*")
TUNED = re.compile(r"\b(asm|__ballot_sync|__syncwarp|extern static)\b")
REFUSAL = "the emulator runs only portable kernels; give --kernel portable\n"

# Every access becomes a call into memory.cpp.
SANITIZER_OPTIONS = [
    "instrumentation-with-call-threshold=0",
    "kernel-mem-intrinsic-prefix",
    "stack=0",
    "globals=0",
    "opt=0",
]
TRAPS = "alignment,array-bounds,local-bounds"
FLAGS = [
    *("-O1", "-march=native", "-shared", "-fPIC", "-fuse-ld=lld", "-nostdlib", "-lm", "-lc"),
    *("-Wl,-Bsymbolic,-z,nostart-stop-gc", "-fno-exceptions", "-fno-math-errno"),
    # A GPU's integers wrap, and its conversions saturate.
    *("-fwrapv", "-fno-strict-float-cast-overflow", "-fno-strict-aliasing"),
    *(f"-fsanitize=kernel-address,{TRAPS}", f"-fsanitize-trap={TRAPS}"),
    *(word for option in SANITIZER_OPTIONS for word in ("-mllvm", f"-asan-{option}")),
]


def compile_kernels(source: Path, options: list[str]) -> str:
    """Makes the image, and returns why not if it cannot."""
    clang = [os.environ["CLANG"], "-x", "c++", "-std=c++17", "-w"]
    defines = [option for option in options if option.startswith("-D")]
    header = Path(__file__).with_name("device.h")
    expanded = subprocess.run(
        [*clang, "-E", "-include", header, *defines, source],
        capture_output=True,
        text=True,
        check=False,
    )
    if expanded.returncode != 0:
        return expanded.stderr
    if TUNED.search(expanded.stdout):
        return REFUSAL
    entries = "".join(
        f'extern "C" const ModuleEntry entry_{name} = Caller<{name}>::entry({bounds});\n'
        for bounds, name in KERNEL.findall(expanded.stdout)
    )
    contraction = "off" if "-fmad=false" in options else "on"
    output = ["-x", "none", os.environ["EMULATED_DRIVER"], "-o", str(source.with_name("image"))]
    compiled = subprocess.run(
        [*clang, *FLAGS, f"-ffp-contract={contraction}", "-", *output],
        input=KERNEL.sub(r"void \2(", UNROLL.sub("", expanded.stdout)) + entries,
        capture_output=True,
        text=True,
        check=False,
    )
    return compiled.stderr if compiled.returncode != 0 else ""


def main() -> None:
    """Compiles, and exits with 1 on a failure."""
    source = Path(sys.argv[1])
    failure = compile_kernels(source, sys.argv[2:])
    source.with_name("log").write_text(failure)
    sys.exit(bool(failure))


if __name__ == "__main__":
    main()
