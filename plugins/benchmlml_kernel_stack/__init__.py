"""kernel-stack: kernel ridge regressions whose leave-one-out predictions feed one calibrated stacker."""

from collections.abc import Callable

import benchmlml


@benchmlml.hookimpl
def benchmlml_register_algorithms(register: Callable[[benchmlml.Algorithm], None]) -> None:
    """Register ``kernel-stack``."""
    register(
        benchmlml.Algorithm(
            "kernel-stack",
            "benchmlml_kernel_stack.model:KernelStack",
            "Kernel ridge regressions, stacked on their leave-one-out predictions into probabilities",
            citation="The project's own method; see docs/kernel-stack.md.",
            tags=("multi-view", "kernel"),
            provenance="original",
            display_name="Kernel stack",
        )
    )
