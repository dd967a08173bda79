import numpy as np
import pytest

from tests.cli.io.tables import BODY, N, assert_holds, notes_of

TOP = """% trees
@RELATION 'some trees'
@attribute length real
@attribute mass numeric
@attribute site {hill,marsh,wood}
@attribute kind {ash, oak}
@data
"""


@pytest.mark.parametrize(
    "content",
    [
        TOP + BODY,
        TOP.replace("real", "integer") + BODY,
        TOP.replace("real", "real [1,20]").replace("numeric", "INTEGER[0, 9]") + BODY,
        TOP.replace(" ", "\t") + BODY.replace(",", "\t"),
        TOP.replace("site {", "'site'{") + BODY.replace(",", " , ").replace("oak", '"oak"'),
        (TOP + BODY).replace("\n", " % it's a note, 50%\n"),
        TOP + BODY.replace("\n", ", {1}\n"),
    ],
    ids=range(7),
)
def test_spellings(read, content):
    assert_holds(read(content, name="a.arff"))


def test_weights_stay_with_their_rows(read):
    data = read(TOP + "1,2,hill,?,{9}\n" + BODY.replace("\n", ",{2.5}\n", 3), name="a.arff")
    assert_holds(data)
    assert list(data.train.weights) == [2.5] * 3 + [1] * (N - 3)
    assert "weights" in notes_of(data)


def test_sparse_rows_gaps_and_quotes(read):
    top = TOP.replace("marsh", r"'5% \'wet\', NA'").replace("wood", "NA")
    rows = ["{1 2.5, 3 oak}", "{}", "{0 ?, 2 NA}, {3}", r"1,2,'5% \'wet\', NA',ash"]
    data = read(top + "\n".join(rows), name="a.arff")
    np.testing.assert_array_equal(data.train.X.iloc[:, :2], [[0, 2.5], [0, 0], [np.nan, 0], [1, 2]])
    assert list(data.train.X["site"]) == ["hill", "hill", "NA", "5% 'wet', NA"]
    assert list(data.train.y) == ["oak", "ash", "ash", "ash"]


@pytest.mark.parametrize(
    ("form", "cell"),
    [
        ("", "1970-02-01T12:00:00"),
        ('"MM/dd/yy HH:mm"', '"02/01/70 12:00"'),
        ("yyyyddMMHH", "1970010212"),
        ("\"dd-MMM-yyyy'T'hh:mm a\"", "'01-Feb-1970T12:00 PM'"),
    ],
)
def test_declared_dates(read, form, cell):
    top = f"@relation r\n@attribute d date {form}\n@attribute y {{p,q}}\n@data\n"
    data = read(f"{top}{cell},p\n?,q\n", name="a.arff")
    np.testing.assert_array_equal(data.train.X["d"], [31.5, np.nan])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TOP + "1,2,hill\n", "line 8 does not fit the 4 attributes"),
        (TOP + "1,2,hill,ash,{x}\n", "line 8 does not fit"),
        (TOP + "{9 1}\n", "line 8 does not fit"),
        (TOP + "1,2,moor,ash\n", "'site': 'moor' is not among"),
        (TOP + "1,x,hill,ash\n", "'mass'.*'x'"),
        (TOP.replace("real", "relational") + BODY, "line 3"),
        (TOP.replace("mass", "length") + BODY, "'length' again"),
        (TOP, "no data"),
    ],
    ids=range(8),
)
def test_refusals(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content, name="a.arff")
