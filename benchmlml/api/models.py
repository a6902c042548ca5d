"""Fits a model on all rows of a dataset."""

from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmlml.data.loading import load_dataset
from benchmlml.data.split import Split
from benchmlml.errors import InputError, UnsupportedDataError, check_choices
from benchmlml.evaluation.missingness import add_masks
from benchmlml.evaluation.protocol import OPTIONS, Protocol
from benchmlml.evaluation.task import warm_up
from benchmlml.evaluation.training import train_model
from benchmlml.evaluation.tuning import resolve_grid
from benchmlml.experiment.config_file import parse_algorithm_config, parse_dataset_config
from benchmlml.kit.devices import resolve_device
from benchmlml.modeling.estimator_spec import build_validated_estimator, resolve_algorithm
from benchmlml.modeling.model import FittedModel
from benchmlml.registry.discovery import get_registry


def fit_model(
    algorithm: Any,
    dataset: Any,
    *,
    labels: Any = None,
    views: Any = None,
    device: str | None = None,
    threads: int = 1,
    **options: Any,
) -> FittedModel:
    """Fit an algorithm on all rows of a dataset, through the code path that `run` measures.

    Parameters
    ----------
    algorithm : str, estimator, class or dict
        Whatever `run` takes as an algorithm.
    dataset : str, path, Dataset, DataFrame or dict
        Whatever `run` takes as a dataset.
    labels, views : optional
        The dataset options of these names, as for `load_dataset`.
    device : str, optional
        The device, such as ``"cuda"``, of an algorithm that has a ``device`` parameter.
    threads : int, default 1
        The thread count of BLAS and OpenMP. A run uses 1.
    **options
        Protocol options: ``tune``, ``tune_metric``, ``threshold``, ``scale``, ``seed``, and ``split``,
        which selects the inner folds of tuning and thresholds.

    Returns
    -------
    FittedModel

    Raises
    ------
    InputError
        If an argument is invalid, the algorithm does not support the dataset, or memory is too small.
    """
    check_choices("option", options, list(OPTIONS))
    protocol = Protocol(**{name: value for name, value in options.items() if value is not None})
    config, dataset_config = parse_algorithm_config(algorithm), parse_dataset_config(dataset)
    if config.sweep:
        raise InputError("fit_model fits one model, and so takes no sweep.")
    spec, record = resolve_algorithm(config.algorithm, **config.params)
    name = config.algorithm if isinstance(config.algorithm, str) else "the estimator"
    estimator = build_validated_estimator(spec, name)
    grid = resolve_grid(spec, record, name, config.grid) if protocol.tune > 1 else {}
    tune_metric, device = get_registry().metrics[protocol.tune_metric], device and resolve_device(device)
    data = load_dataset(
        dataset_config.dataset, **{"labels": labels, "views": views, **dataset_config.options}
    )
    split = add_masks(data, Split.from_test_indices(len(data.Y), np.empty(0)), protocol.seed)
    warm_up(estimator)
    try:
        with threadpool_limits(threads):
            model = train_model(
                spec,
                data,
                split,
                protocol=protocol,
                seed=protocol.seed,
                grid=grid,
                tune_metric=tune_metric,
                device=device,
            ).model
    except (UnsupportedDataError, MemoryError) as error:
        raise InputError(f"Cannot fit {name} on {data.name!r}: {error}") from error
    return replace(
        model,
        algorithm=algorithm if isinstance(algorithm, str) else name if record else type(estimator).__name__,
        source_file=str(spec.file.resolve()) if spec.file else None,
        notes=(*data.notes, *model.adapter.notes),
    )
