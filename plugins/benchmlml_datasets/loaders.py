"""Loads the files of the published datasets. `catalogue_files.json` pins each file's URL and hash."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import benchmlml

type Loader = Callable[[], benchmlml.Dataset]

_SIX_VIEW_FILE_TYPES = (
    "DenseHue.hvecs",
    "DenseSift.hvecs",
    "Gist.fvec",
    "Hsv.hvecs32",
    "Lab.hvecs32",
    "Rgb.hvecs32",
    "annot.hvecs",
)
_SIX_VIEW_WIDTHS = (100, 1000, 512, 4096, 4096, 4096)
_COREL_DICTIONARY = "corel5k-mv/corel5k_dictionary.txt"
_COREL_TRAIN_ROW_COUNT = 4500


def _fetch_file(name: str) -> Path:
    pinned_files = json.loads(Path(__file__).with_name("catalogue_files.json").read_bytes())
    return benchmlml.fetch(benchmlml.RemoteFile(name, **pinned_files.get(name, {}))).absolute()


def load_file(name: str) -> benchmlml.Dataset:
    """Load a dataset that is one file."""
    return benchmlml.load_dataset(_fetch_file(name))


def load_mulan_files(name: str, has_test_file: bool) -> benchmlml.Dataset:
    """Load one ARFF file, or a training and a test file, with Mulan's XML file of label names."""
    train_path = _fetch_file(f"{name}-train.arff" if has_test_file else f"{name}.arff")
    test_path = _fetch_file(f"{name}-test.arff") if has_test_file else None
    return benchmlml.load_dataset(train_path, xml=_fetch_file(f"{name}.xml"), test=test_path)


def _load_lear_files(names: Sequence[str]) -> benchmlml.Dataset:
    paths = [_fetch_file(name) for name in names]
    return benchmlml.load_dataset(paths[0].parent, files=paths)


def load_corel5k_four_views() -> benchmlml.Dataset:
    """Load the views DenseHue, DenseSift, Lab and Rgb of Corel5k, from one file per view and part."""
    names = [
        f"corel5k-mv/corel5k_{part}_{content}.mat"
        for content in ("densehue", "densesift", "lab", "rgb", "label")
        for part in ("train", "test")
    ]
    return _load_lear_files([*names, _COREL_DICTIONARY])


def _load_corel5k(masks_path: Path | None) -> benchmlml.Dataset:
    label_names = tuple(_fetch_file(_COREL_DICTIONARY).read_text(encoding="utf-8").split())
    data = benchmlml.load_dataset(_fetch_file("corel5k-6v.mat"), masks=masks_path)
    return data.replace_fields(label_names=label_names)


def load_corel5k_six_views() -> benchmlml.Dataset:
    """Load six-view Corel5k. Its rows are LEAR's training part and then the test part."""
    import numpy as np

    data = _load_corel5k(None)
    return data.replace_fields(given_splits=(np.arange(_COREL_TRAIN_ROW_COUNT, len(data.Y)),))


def load_corel5k_incomplete() -> benchmlml.Dataset:
    """Load six-view Corel5k with the published splits and masks, which follow the file's view order."""
    return _load_corel5k(_fetch_file("corel5k-6v-masks.mat"))


def load_user_supplied_files(name: str, label_shape: tuple[int, int]) -> benchmlml.Dataset:
    """Load six-view LEAR files that have no download, and check that they have the published shape."""
    try:
        data = _load_lear_files(
            [
                f"{name}-mv/{name}_{part}_{file_type}"
                for file_type in _SIX_VIEW_FILE_TYPES
                for part in ("train", "test")
            ]
        )
    except benchmlml.MissingDataError as error:
        raise benchmlml.MissingDataError(
            f"{error} {name}-mv needs INRIA LEAR's files {name}_train_KIND and {name}_test_KIND in that "
            f"directory, where KIND is each of {', '.join(_SIX_VIEW_FILE_TYPES)}. They were published at "
            "http://lear.inrialpes.fr/people/guillaumin/data.php ."
        ) from None
    if (data.Y.shape, data.views) != (label_shape, _SIX_VIEW_WIDTHS):
        raise benchmlml.InputError(
            f"{name}-mv should have {label_shape[0]} rows, {label_shape[1]} labels and the views "
            f"{_SIX_VIEW_WIDTHS}, but its files hold {len(data.Y)} rows, {data.Y.shape[1]} labels and the "
            f"views {data.views}. To use these files, give their directory instead of the name."
        )
    return data
