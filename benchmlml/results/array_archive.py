"""Arrays as `.npz` archives that are compressed with Zstandard and contain no pickle."""

import io
import zipfile
from collections.abc import Mapping

import numpy as np

from benchmlml.kit.arrays import Array


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    """Return an archive that `numpy.load` reads. Equal arrays give equal bytes.

    Parameters
    ----------
    arrays : mapping
        Numeric or boolean arrays by name.
    """
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_ZSTANDARD, compresslevel=1) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=array.nbytes > 2**30) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def unpack_arrays(packed: bytes) -> dict[str, Array]:
    """Return the arrays of an `.npz` archive by name.

    Raises
    ------
    ValueError
        If `packed` is not an intact archive of plain arrays.
    """
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(packed), allow_pickle=False) as archive:
            return {name: np.asarray(array) for name, array in archive.items()}
    except Exception as error:  # zipfile, its decompressors and numpy each raise their own types.
        raise ValueError(f"the archive cannot be decoded ({error})") from error


def pack_outputs(scores: Array, predictions: Array) -> bytes:
    """Return the lossless archive of a task's outputs.

    The scores are stored as eight planes, each holding one byte of every float64. A score that float32
    represents exactly has 29 zero bits, which therefore compress to almost nothing.

    Parameters
    ----------
    scores : ndarray of shape (n_test, n_labels)
    predictions : ndarray of shape (n_test, n_labels)
        Zeros and ones, which are stored as bits.
    """
    score_bytes = np.ascontiguousarray(scores, dtype="<f8")[..., np.newaxis].view(np.uint8)
    return pack_arrays(
        {"score_bytes": np.moveaxis(score_bytes, 2, 0), "prediction_bits": np.packbits(predictions != 0)}
    )


def unpack_outputs(packed: bytes) -> tuple[Array, Array]:
    """Return the float64 scores and the boolean predictions in an archive of either store format.

    Raises
    ------
    ValueError, KeyError
        If the archive is damaged or lacks an array.
    """
    arrays = unpack_arrays(packed)
    if "scores" in arrays:  # Format 1.
        return arrays["scores"], arrays["predictions"]
    scores = np.stack(list(arrays["score_bytes"]), axis=2).view("<f8")[..., 0]
    return scores, unpack_bits(arrays["prediction_bits"], scores.shape)


def unpack_bits(bits: Array, shape: tuple[int, ...]) -> Array:
    """Return the boolean matrix of the given shape that `numpy.packbits` flattened into `bits`."""
    return np.unpackbits(bits)[: shape[0] * shape[1]].reshape(shape).view(bool)
