"""Builds the Cython kernels. Everything else is in pyproject.toml."""

import multiprocessing
import os
import subprocess
import sys

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# For `make bench-gate`: Valgrind takes a hundred times as long over a fused multiply-add.
UNFUSED = bool(os.environ.get("IBCORE_UNFUSED"))

# Enough for the compiler to vectorise selects. Not -ffast-math, which changes the whole
# process's rounding, nor -march=native: vector.pxi picks the instruction set at run time.
UNIX_FLAGS = [
    "-O3",
    "-g0",
    "-fno-wrapv",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-ffp-contract=off" if UNFUSED else "-ffp-contract=fast",
    "-w",  # the warnings are all about code that Cython wrote
]
GCC_FLAGS = [
    "-fno-thread-jumps",  # or it turns selects back into branches
    # Or it unrolls a loop over a vector's lanes, and vectorises the loop around that instead.
    "--param=max-completely-peel-times=4",
]

# Reordering sums would undo the compensated arithmetic of `partition`.
# A fused multiply-add in `mnk` or `solving` would make a seed's games depend on the processor.
OWN_FLAGS = {
    "common": [],
    "ib": ["-fassociative-math", "-fno-signed-zeros"],
    "mnk": ["-ffp-contract=off"],
    "partition": [],
    "ratings": [],
    "solving": ["-ffp-contract=off"],
    "trees": [],
}

# For `make test-checked`: every index into a memoryview or a C++ vector is checked.
CHECKED = bool(os.environ.get("IBCORE_BOUNDSCHECK"))

# The Makefile builds the kernels itself, so that later builds only redo what has changed.
BUILT_APART = bool(os.environ.get("IBCORE_BUILT_APART"))


class BuildKernels(build_ext):
    """Adds the flags that only GCC has. A command's name does not say which compiler it is."""

    def build_extensions(self):
        """Ask the compiler for its macros, and build."""
        if self.compiler.compiler_type == "unix":
            command = [*self.compiler.compiler_cxx, "-dM", "-E", "-x", "c++", os.devnull]
            if "__clang__" not in subprocess.check_output(command, text=True):
                for extension in self.extensions:
                    extension.extra_compile_args = [*extension.extra_compile_args, *GCC_FLAGS]
        super().build_extensions()


kernels = [
    Extension(
        "*",
        [f"ibcore_ext/{package}/*.pyx"],
        language="c++",
        define_macros=[("_GLIBCXX_ASSERTIONS", None)] * CHECKED,
        extra_compile_args=[] if sys.platform == "win32" else UNIX_FLAGS + flags,
    )
    for package, flags in OWN_FLAGS.items()
]
# What every module needs for memoryviews is compiled once. Cython writes its source.
SHARED = "ibcore_ext.common._shared"
kernels.append(
    Extension(
        SHARED,
        ["ibcore_ext/common/_shared.c"],
        extra_compile_args=[] if sys.platform == "win32" else ["-O2", "-g0", "-w"],
    )
)
setup(
    ext_modules=cythonize(
        [] if BUILT_APART else kernels,
        build_dir="build/checked" if CHECKED else "build",
        quiet=True,
        shared_utility_qualified_name=SHARED,
        # Elsewhere its workers would run this file again.
        nthreads=os.cpu_count() if multiprocessing.get_start_method() == "fork" else 0,
        compiler_directives={
            "language_level": 3,
            "show_performance_hints": not CHECKED,
            "boundscheck": CHECKED,
            "wraparound": False,
            "initializedcheck": CHECKED,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    cmdclass={"build_ext": BuildKernels},
    options={"build_ext": {"parallel": os.cpu_count()}},
)
