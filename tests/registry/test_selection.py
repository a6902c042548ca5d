import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchmlml
from benchmlml.registry.selection import format_selection, parse_selection


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cnsf", ("cnsf", {})),
        ("cnsf[]", ("cnsf", {})),
        (
            "cnsf[alpha=1e-2, beta = 2^-4,test=chi2]",
            ("cnsf", {"alpha": 0.01, "beta": 0.0625, "test": "chi2"}),
        ),
        ("m.py:M[sizes=(3,4),on=true,depth=None]", ("m.py:M", {"sizes": (3, 4), "on": True, "depth": None})),
        ("a.csv[views=79,24,labels=-6]", ("a.csv", {"views": (79, 24), "labels": -6})),
        (
            "a.csv[labels=bob's,ann's,test='x,y=[.csv']",
            ("a.csv", {"labels": "bob's,ann's", "test": "x,y=[.csv"}),
        ),
        ("copy [2]/a.csv[labels=3]", ("copy [2]/a.csv", {"labels": 3})),
    ],
)
def test_selections_are_parsed(text, expected):
    assert parse_selection(text) == expected


@given(
    st.dictionaries(st.sampled_from("abc"), st.one_of(st.text(), st.integers(), st.none(), st.floats(0, 1)))
)
def test_formatting_and_parsing_round_trip(options):
    assert parse_selection(format_selection("name", options)) == ("name", options)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("cnfs", "Did you mean 'cnsf'"),
        ("cnsf[alpha", "Cannot read"),
        ("cnsf[alpha=1,alpha=2]", "twice"),
        ("cnsf[alhpa=1]", "no parameter 'alhpa'. Did you mean 'alpha'"),
        ("cnsf[alpha=-1]", "alpha must be"),
        ("absent.py:Model", "no file"),
        ("model.py", "Name the class"),
        ("sklearn.ensemble:Nothing", "Nothing"),
        ("sklearn.multiclass:OneVsRestClassifier", "estimator"),
        ("sklearn.preprocessing:Normalizer", "no method predict"),
    ],
)
def test_a_bad_algorithm_is_rejected_with_its_cause(text, cause):
    with pytest.raises(benchmlml.InputError, match=cause):
        benchmlml.make_algorithm(text)
