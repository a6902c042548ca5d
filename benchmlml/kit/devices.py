"""Validation, synchronisation and memory statistics of torch devices.

No function imports torch for the device `None` or `"cpu"`.
"""

from benchmlml.errors import InputError


def resolve_device(name: str | None) -> str:
    """Validate a device name and return its canonical form.

    Parameters
    ----------
    name : str or None
        A torch device, such as ``"cpu"``, ``"cuda"``, ``"cuda:1"`` or ``"mps"``. None means the CPU.

    Returns
    -------
    str
        ``"cpu"``, or the accelerator's name, with an index only if `name` has one.

    Raises
    ------
    InputError
        If `name` is not a torch device, or if this machine does not have that device.
    """
    if name is None or name == "cpu":
        return "cpu"
    import torch

    prefix = f"device={name!r} cannot be used"
    try:
        device = torch.device(str(name))
    except RuntimeError as error:
        raise InputError(f"{prefix}: expected a torch device such as 'cpu', 'cuda' or 'cuda:0'.") from error
    if device.type == "cpu":
        return "cpu"
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None or accelerator.type != device.type:
        raise InputError(
            f"{prefix}: torch {torch.__version__} finds no {device.type} device on this machine."
        )
    device_count = torch.accelerator.device_count()
    # torch stores the index in one byte, so that a large index wraps around.
    if str(device) != str(name) or (device.index or 0) >= device_count:
        raise InputError(f"{prefix}: the index must be less than the device count, {device_count}.")
    return str(device)


def synchronize_device(name: str | None) -> None:
    """Wait until the device has finished all queued work, so that a clock can be read.

    Parameters
    ----------
    name : str or None
        A result of `resolve_device`. The function does nothing for the CPU.
    """
    if name not in (None, "cpu"):
        import torch

        torch.accelerator.synchronize(name)


def get_device_name(name: str | None) -> str | None:
    """Return the model name of a GPU.

    Parameters
    ----------
    name : str or None
        A result of `resolve_device`.

    Returns
    -------
    str or None
        The name that the driver reports, such as ``"NVIDIA H200"``; None for any device but CUDA.
    """
    if not _is_cuda(name):
        return None
    import torch

    return torch.cuda.get_device_name(name)


def reset_peak_memory(name: str | None) -> None:
    """Start a new measurement for `get_peak_memory_mb`.

    Parameters
    ----------
    name : str or None
        A result of `resolve_device`. The function does nothing for any device but CUDA.
    """
    if _is_cuda(name):
        import torch

        torch.cuda.init()  # type: ignore[no-untyped-call]
        torch.cuda.reset_peak_memory_stats(name)


def get_peak_memory_mb(name: str | None) -> float | None:
    """Return the most memory that torch's tensors have occupied on a GPU since `reset_peak_memory`.

    Parameters
    ----------
    name : str or None
        A result of `resolve_device`.

    Returns
    -------
    float or None
        The peak in units of 2**20 bytes; None for any device but CUDA.
    """
    if not _is_cuda(name):
        return None
    import torch

    return torch.cuda.max_memory_allocated(name) / 2**20


def _is_cuda(name: str | None) -> bool:
    return name is not None and name.partition(":")[0] == "cuda"
