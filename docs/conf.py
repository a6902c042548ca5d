"""The Sphinx configuration of the manual."""

project = "benchmlml"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = "benchmlml"
html_show_copyright = False
default_role = "code"
myst_heading_anchors = 4
myst_enable_extensions = ["html_image"]
autodoc_typehints = "none"
autodoc_default_options = {
    "exclude-members": ",".join(
        f"set_{method}_request"
        for method in ("fit", "predict", "predict_proba", "decision_function", "score")
    )
}
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False
