"""The options that prepare a paper's tables."""

import pytest

from benchmlml import Citation, InputError
from benchmlml.api.results import Results
from tests.helpers.result_sets import AP, LOSS, add_sweep, edit_algorithm, edit_dataset, make_result_set

RESULT_SET = make_result_set({"a": [0.8, 0.6], "b[x=1]": [0.7, 0.7], "c": [0.5, 0.65]}, ["arts", "big-news"])
RESULT_SET = edit_algorithm(
    RESULT_SET, "a", display_name="iM_A", citation=Citation(["Ann Lee"], "T", "J", 2020)
)
RESULTS = Results(RESULT_SET)


@pytest.fixture
def render_latex(tmp_path):
    def render_with_options(**options):
        RESULTS.write_report(tmp_path / "paper.tex", **options)
        return (tmp_path / "paper.tex").read_text("utf-8")

    return render_with_options


def test_the_usual_table(render_latex):
    source = render_latex()
    assert r"Dataset & Metric & iM\_A~\cite{lee2020} & b{[}x=1{]} & c \\" in source
    assert (
        "\\midrule\n"
        r"arts & Average Precision $\uparrow$ & \textbf{0.800$\pm$0.010} & "
        r"\underline{0.700$\pm$0.010} & 0.500$\pm$0.010 \\"
        "\n"
        r" & Ranking Loss $\downarrow$ & \textbf{0.200$\pm$0.010} & "
        r"\underline{0.300$\pm$0.010} & 0.500$\pm$0.010 \\"
        "\n\\midrule"
    ) in source
    assert r"\label{tab:results}" in source
    assert r"\bibitem{lee2020}" in source
    assert RESULTS.tables()["results"].loc[("arts", LOSS), "a"] == pytest.approx(0.2)


def test_ranks_and_complements(render_latex):
    source = render_latex(ranks=True, complement=True)
    assert r" & 1 $-$ Ranking Loss $\uparrow$ & \textbf{0.800$\pm$0.010 (1)} & \underline{0.700" in source
    assert r"Average rank & Average Precision & \underline{2.00} & \textbf{1.50} & 2.50 \\" in source


def test_only_an_explicit_latex_name_is_unescaped(render_latex):
    source = render_latex(algorithms={"c": "$x$", "a": "a"}, latex_names={"a": r"A$_\beta$"})
    assert r"Dataset & Metric & \$x\$ & {A$_\beta$}~\cite{lee2020} \\" in source


def test_selection_orders_renames_and_reranks():
    tables = RESULTS.tables(
        algorithms=["c=Ours", "b[x=1]=x=1"], datasets=["big-news=News", "arts"], control="c"
    )
    assert (tables[AP].columns.tolist(), tables[AP].index.tolist()) == (["Ours", "x=1"], ["News", "arts"])
    assert tables["ranks"]["Mean rank"].to_dict() == {"x=1": 1, "Ours": 2}
    assert tables[f"control-{AP}"].loc["x=1", "Wins"] == 2


def test_a_swept_algorithm_selects_its_points():
    results = Results(add_sweep(RESULT_SET, "z", [({"k": k}, 0.5) for k in (1, 2)]))
    assert f"sweep-z-k-arts-{AP}" in results.tables(algorithms="z")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"algorithms": ["A"]}, "Unknown algorithm 'A'. Did you mean 'a'"),
        ({"algorithms": ["a", "a=b"]}, "selected twice"),
        ({"algorithms": ["a=c", "c"]}, "2 algorithms would be called 'c'"),
        ({"datasets": ["arts="]}, "no name after"),
        ({"ablation": ["a", "b[x=1]", "c"]}, "Every algorithm is an ablation"),
        ({"latex_names": ["a"]}, "NAME=SOURCE"),
    ],
)
def test_invalid_selections_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        RESULTS.tables(**options)


@pytest.mark.parametrize("algorithms", [[], ["a", "c"]])
def test_ablations_have_their_own_table_and_no_rank(algorithms):
    tables = RESULTS.tables(algorithms=algorithms, ablation=["b[x=1]=without x"])
    assert tables["ablation"].loc["arts", AP].to_dict() == pytest.approx({"a": 0.8, "without x": 0.7})
    assert tables["ranks"]["Mean rank"].to_dict() == {"a": 1.5, "c": 1.5}
    assert tables["results"].columns.tolist() == ["a", "c"]


def test_the_dataset_table_has_the_dimensions_of_the_views():
    table = Results(edit_dataset(RESULT_SET, "arts", views=(100, 8, 3))).tables()["datasets"]
    assert table.loc["arts", ["Features", "View dimensions"]].tolist() == [111, "100 / 8 / 3"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", "algorithm,dataset,metric,mean,sd,source\nQ,Big News,ranking_loss,0.05,0.002,Lee 2020"),
        ("q.csv", "Method;Dataset;AP;1-RL\nQ;big_news;0,99;0,95±0,002\nQ;other;0,5;0,5"),
        ("q.csv", "Dataset,Metric,Q\nbig-news,AP,99%\n,RL ↓,0.050±0.002"),
        ("lee-ranking-loss.csv", "Dataset,Q\nbig-news,0.05±0.002"),
    ],
)
def test_quoted_figures_are_shown_but_never_ranked(name, content, tmp_path, render_latex):
    (tmp_path / name).write_text(content, "utf-8")
    tables, unquoted = RESULTS.tables(quoted=tmp_path / name), RESULTS.tables()
    assert tables[LOSS].loc["big-news", "Q (quoted)"] == pytest.approx(0.05)
    assert all(tables[key].equals(unquoted[key]) for key in ("ranks", "friedman", f"pairwise-{LOSS}"))
    source = render_latex(quoted=[tmp_path / name], complement=True, datasets=["big-news=N"])
    assert r"\textbf{0.700$\pm$0.010} & \underline{0.650$\pm$0.010} & 0.950$\pm$0.002 \\" in source
    assert "enter no rank or test" in source


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Dataset,Q\narts,0.5", "does not name its metric"),
        ("Dataset,Metric,Q\narts,AUC,0.5", "Unknown metric 'AUC'"),
        ("Dataset,Metric,Q\narts,AP,62.4", r"lies in \[0, 1\], but is 62.4"),
        ("Dataset,Metric,Q\nyeast,AP,0.5", "no figure for a dataset of these results"),
        ("Dataset,Metric,Q\narts,AP,0.5\nArts,average precision,0.6", "two average_precision figures"),
    ],
)
def test_ambiguous_quoted_figures_are_rejected(content, message, tmp_path):
    (tmp_path / "q.csv").write_text(content)
    with pytest.raises(InputError, match=message):
        RESULTS.tables(quoted=[tmp_path / "q.csv"])
