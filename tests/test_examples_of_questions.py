"""The examples that reproduce a closed form and a published finding, at their quick size."""

import numpy as np

from tests.test_examples import count_colours, run, tables_of

__all__ = ["run", "tables_of"]  # fixtures


def test_double_descent_follows_its_closed_form(tables_of, tmp_path):
    (table,) = tables_of("double_descent.py", "--figure", str(tmp_path / "f.png")).values()
    np.testing.assert_allclose(table["variance"], table["exact variance"], rtol=0.35)
    np.testing.assert_allclose(table["bias"], table["exact bias"], atol=0.15)
    assert table["loss"].idxmax() in (35, 45)
    assert count_colours(tmp_path / "f.png") == 2


def test_bagging_adds_only_diversity(tables_of, tmp_path):
    (table,) = tables_of("bagging_diversity.py", "--figure", str(tmp_path / "f.png")).values()
    for _, sizes in table.groupby("model"):
        assert sizes["diversity"].is_monotonic_increasing
        members = sizes["member_bias"] + sizes["member_variance"]
        assert np.ptp(members) < 0.15 * sizes["diversity"].max()
    assert (tmp_path / "f.png").stat().st_size
