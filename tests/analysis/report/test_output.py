import pytest

from dqn.analysis.report.output import ReportFolder
from dqn.analysis.report.statistics import Estimate
from dqn.analysis.report.tables import Table, readable
from dqn.errors import UserError


def visible(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_a_new_report_replaces_the_old_and_spares_other_files(tmp_path):
    ReportFolder(tmp_path).replace({"page": b"1", "stale": b"1", "edited": b"1"})
    (tmp_path / "notes").write_bytes(b"mine")
    (tmp_path / "edited").write_bytes(b"mine")
    ReportFolder(tmp_path).replace({"page": b"2"})
    assert visible(tmp_path) == {"page": b"2", "notes": b"mine", "edited": b"mine"}


@pytest.mark.parametrize("name", ["edited", "foreign"])
def test_a_file_in_the_way_is_refused_and_nothing_changes(tmp_path, name):
    ReportFolder(tmp_path).replace({"page": b"1", "edited": b"1"})
    (tmp_path / name).write_bytes(b"mine")
    before = visible(tmp_path)
    with pytest.raises(UserError, match=f"/{name} is not"):
        ReportFolder(tmp_path).replace({"page": b"2", name: b"2"})
    assert visible(tmp_path) == before


def test_csv_has_numbers_in_full_and_names_that_are_no_formulas():
    rows = [["=1+1", -1.23456, Estimate(2.5)], ["-x,y", None, Estimate(2, -1, 3)]]
    lines = Table("", "", "", ["@a", "b", "c"], rows).to_csv().decode().splitlines()
    assert lines == ["'@a,b,c,c low,c high", "'=1+1,-1.23456,2.5,,", '"\'-x,y",,2,-1,3']


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (0.0, "0"),
        (12345.6, "12,346"),
        (529.0698, "529.1"),
        (700, "700"),
        (100.0, "100"),
        (Estimate(0.5, 0.25, 1.0), "0.5 (0.25 to 1)"),
    ],
)
def test_readable_numbers(cell, text):
    assert readable(cell) == text
