"""Builds the Cython kernels. Everything else is in pyproject.toml."""

import os
import sys

from Cython.Build import cythonize
from setuptools import Extension, setup

# Enough for the compiler to vectorise sums and selects. Not -ffast-math, which changes the whole
# process's rounding, nor -march=native: vector.pxi picks the instruction set at run time.
UNIX_FLAGS = [
    "-O3",
    "-g0",
    "-fno-wrapv",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-signed-zeros",
    "-fassociative-math",
    "-ffp-contract=fast",
    "-Wno-attributes",  # Cython repeats a function's return type on a local variable
    "-Wno-unused-but-set-variable",
]

kernels = Extension(
    "*",
    ["ibcore_ext/*/*.pyx"],
    language="c++",
    extra_compile_args=[] if sys.platform == "win32" else UNIX_FLAGS,
)
setup(
    ext_modules=cythonize(
        [kernels],
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
