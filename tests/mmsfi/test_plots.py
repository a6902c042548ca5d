import io
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from benchmlml_mmsfi.model import MMSFIC
from benchmlml_mmsfi.plots import plot_attention

X = np.random.default_rng(0).normal(size=(40, 8))


@pytest.fixture(scope="module")
def model():
    return MMSFIC(views=(2, 2, 2, 2), width=6, epochs=20, learning_rate=0.05).fit(X, X[:, :2] > 0)


def test_a_cell_shows_the_mean_attention_of_its_row_view_to_its_column_view(model):
    axes, mean = plot_attention(model, X).axes[0], model.attention(X).mean(axis=0)
    assert abs(mean - mean.T).max() > 0.01
    np.testing.assert_allclose(axes.images[0].get_array(), mean)
    cell_values = {text.get_position(): float(text.get_text().split()[0]) for text in axes.texts}
    np.testing.assert_allclose([[cell_values[j, i] for j in range(4)] for i in range(4)], mean, atol=0.0051)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_view_names_stay_text(model):
    names, svg = ["<script>", r"$\no{ and $x^2$", "a_b & 5%", "数据"], io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        plot_attention(model, X, names).savefig(svg, format="svg")
    texts = [element.text for element in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")]
    assert [texts.count(name) for name in names] == [2, 2, 2, 2]


def test_wrong_name_count_is_rejected(model):
    with pytest.raises(ValueError, match="2 names, but the model has 4 views"):
        plot_attention(model, X, ["a", "b"])
