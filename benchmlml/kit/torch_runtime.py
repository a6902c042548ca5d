"""Shared by the kit's trainers: CUDA graphs, seeding, the floating-point mode and weight serialisation."""

import contextlib
import sys
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from benchmlml.kit.arrays import Array


class CudaGraphStep:
    """A training step that is replayed from a CUDA graph, which saves the cost of launching its kernels.

    Every call performs exactly one step. For each batch size, the first call runs eagerly, so that lazy
    state such as an optimiser's moments exists; the second is captured; the later ones are replays.

    Parameters
    ----------
    step : callable
        Takes the batch's row indices and works by side effect. It must not copy to or from the CPU, and
        neither its control flow nor its shapes may depend on anything but the number of indices.
    device : torch.device
        The CUDA device.
    """

    def __init__(self, step: Callable[[Tensor], None], device: torch.device) -> None:
        self._step = step
        self._stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        self._inputs: dict[int, Tensor] = {}
        self._graphs: dict[int, torch.cuda.CUDAGraph] = {}

    def __call__(self, indices: Tensor) -> None:
        """Perform the step on the rows at `indices`, an integer tensor on the device."""
        size = len(indices)
        if size not in self._inputs:
            self._inputs[size] = indices.clone()
            self._run_on_side_stream(indices)
            return
        self._inputs[size].copy_(indices)
        if size not in self._graphs:
            self._graphs[size] = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graphs[size], stream=self._stream):
                self._step(self._inputs[size])
        self._graphs[size].replay()

    def _run_on_side_stream(self, indices: Tensor) -> None:
        main_stream = torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(main_stream)
        with torch.cuda.stream(self._stream):
            self._step(indices)
        main_stream.wait_stream(self._stream)


@contextlib.contextmanager
def flush_denormals() -> Iterator[None]:
    """Round denormal numbers to zero in this thread, inside the context.

    The weights and moments of dead units decay to that range, where arithmetic is many times slower.
    """
    # New threads inherit the mode permanently, so torch's thread pool must start before it changes.
    torch.ones(2**16).sum()
    was_flushing = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


@contextlib.contextmanager
def seed_generators(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's generators for the CPU and for `device`, and restore their states on exit.

    Parameters
    ----------
    seed : int
        The seed.
    device : torch.device
        The training device.
    """
    with torch.random.fork_rng(devices=[] if device.type == "cpu" else [device], device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if device.type != "cpu":
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)
        yield


def export_weights(module: nn.Module) -> dict[str, Array]:
    """Convert the state of a module that was trained in float32 to numpy arrays.

    Parameters
    ----------
    module : torch.nn.Module
        A module on the CPU.

    Returns
    -------
    dict of str to ndarray
        The entries of ``state_dict``, with floating-point values in float32.
    """
    return {
        name: (tensor.float() if tensor.is_floating_point() else tensor).numpy()
        for name, tensor in module.state_dict().items()
    }


def import_weights(module: nn.Module, weights: dict[str, Array]) -> None:
    """Copy the result of `export_weights` into a module.

    Parameters
    ----------
    module : torch.nn.Module
        The module, which keeps its data type.
    weights : dict of str to ndarray
        The state.

    Raises
    ------
    RuntimeError
        If the names or shapes differ from those of the module.
    """
    module.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})


def freeze_module[M: nn.Module](module: M) -> M:
    """Prepare a module for prediction, in place: on the CPU, in float64 and in evaluation mode.

    It then loads on any machine, and rounding does not tie a row's scores to the size of its batch.

    Parameters
    ----------
    module : torch.nn.Module
        The trained module.

    Returns
    -------
    torch.nn.Module
        The same module.
    """
    module.zero_grad()
    return module.cpu().double().eval().requires_grad_(False)
