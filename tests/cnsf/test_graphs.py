import pickle
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from causallearn.search.ConstraintBased.PC import pc
from sklearn.exceptions import NotFittedError

from benchmlml_cnsf.model import CNSF
from benchmlml_cnsf.plots import plot_label_graph
from tests.cnsf.test_skeleton import make_confounded_labels
from tests.helpers.data import load_real_dataset

# 0 → 2 ← 1 is a collider, which directs 2 → 3. Nothing can direct 4 — 5. Label 6 is always negative.
EDGES = [[0, 2], [1, 2], [2, 3], [4, 5], [5, 4]]


def fit_graph(Y, **params):
    return CNSF(max_iter=1, **params).fit(np.ones((len(Y), 1)), Y)


@pytest.fixture(scope="module")
def collider():
    coin = np.random.default_rng(1).random((9, 3000))
    a, b, e = coin[:3] < 0.4
    c = (a | b) ^ (coin[3] < 0.1)
    return np.column_stack([a, b, c, c ^ (coin[4] < 0.2), e, e ^ (coin[5] < 0.2), np.zeros(3000)])


def assert_oriented_as_causal_learn(Y):
    expected = pc(Y, 0.05, "gsq", max_k=3, show_progress=False).G.graph == -1
    np.testing.assert_array_equal(fit_graph(Y).causal_graph_, expected)


@pytest.mark.parametrize("seed", range(8))
def test_orientation_equals_causal_learn_on_random_labels(seed):
    assert_oriented_as_causal_learn(make_confounded_labels(1000, 10, seed))


@pytest.mark.parametrize("name", ["emotions", "yeast"])
def test_orientation_equals_causal_learn_on_real_labels(name):
    assert_oriented_as_causal_learn(load_real_dataset(name).Y)


@pytest.mark.parametrize("structure", ["pc", "ges"])
def test_finds_a_collider_and_what_follows_from_it(collider, structure):
    model = pickle.loads(pickle.dumps(fit_graph(collider, structure=structure, significance=0.01)))
    assert np.argwhere(model.causal_graph_).tolist() == EDGES
    np.testing.assert_array_equal(model.skeleton_, model.causal_graph_ | model.causal_graph_.T)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("structure", ["pc", "ges"])
@pytest.mark.parametrize(("columns", "edges"), [([0], 0), ([0, 1], 0), ([4, 5], 2), ([6, 6], 0)])
def test_one_or_two_labels_have_a_graph(collider, structure, columns, edges):
    assert fit_graph(collider[:, columns], structure=structure).causal_graph_.sum() == edges


def test_a_refit_discards_the_previous_graph(collider):
    model = fit_graph(collider)
    assert model.causal_graph_.any()
    assert not model.fit(np.ones((4, 1)), np.ones((4, 7))).causal_graph_.any()


def test_an_unfitted_model_has_no_graph():
    with pytest.raises(NotFittedError):
        plot_label_graph(CNSF())


def test_a_fit_imports_neither_causal_learn_nor_matplotlib():
    code = (
        "import sys, numpy; from benchmlml_cnsf.model import CNSF; CNSF().fit(numpy.eye(3), numpy.eye(3));"
        "assert not {'causallearn', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_plot_draws_each_edge_once_and_keeps_names_as_text(collider, tmp_path):
    names = ["<script>", "=1+1", "a_b & 5%", r"$\notacommand$", "$5 to $6", "f", "g"]
    figure = plot_label_graph(fit_graph(collider, significance=0.01), names)
    styles = sorted(edge.get_linestyle() for edge in figure.axes[0].patches)
    assert styles == ["-", "-", "-", "--"]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(tmp_path / "graph.svg")
    assert set(names) <= {element.text for element in ElementTree.parse(tmp_path / "graph.svg").iter()}


def test_the_plot_requires_a_name_for_each_label(collider):
    with pytest.raises(ValueError, match="2 label names for 7 labels"):
        plot_label_graph(fit_graph(collider), ["a", "b"])
