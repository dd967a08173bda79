"""The settings of the documentation site, which `make docs` builds with Sphinx."""

import re

import fastlearn

project = "fastlearn"
author = copyright = "the fastlearn developers"
release = fastlearn.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
myst_heading_anchors = 3

autodoc_typehints = "none"
autodoc_default_options = {
    "members": True,
    "ignore-module-all": True,  # which also lists the names that we borrow from scikit-learn
    # scikit-learn's manual has the methods that every estimator shares.
    "inherited-members": "BaseEstimator, _MetadataRequester, BaseException, tuple",
    "exclude-members": ", ".join(
        f"set_{method}_request"
        for method in ("fit", "partial_fit", "predict", "predict_proba", "score", "transform")
    ),
}
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_param = napoleon_use_rtype = False
default_role = "literal"
# scikit-learn's docstrings refer to its own manual, and many of our classes share attributes' names.
suppress_warnings = ["ref.ref", "ref.python"]


def escape_markup(app, what, name, value, options, lines):
    """Outside backticks, a bar and the last character of `n_estimators_` are not markup."""
    marks = re.compile(r"(`+[^`]*`+)|(\||(?<=[a-z])_(?!\w))")
    for at, line in enumerate(lines):
        if not line.lstrip().startswith((">>>", "...")):
            lines[at] = marks.sub(lambda found: found[1] or "\\" + found[2], line)


def setup(app):
    app.connect("autodoc-process-docstring", escape_markup)
