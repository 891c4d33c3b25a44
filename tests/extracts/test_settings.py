from dataclasses import replace

import pytest

from secondmark.errors import InputError
from secondmark.extracts.settings import read_design, read_settings
from secondmark.stats.simulation.design import PAPER, Design


def test_options_override_the_file(tmp_path):
    file = tmp_path / "settings.toml"
    file.write_text('[calibration]\nmodel = "3pl"\n[scoring]\nability = "ml"\n[marks]\nomitted = [8, "-"]', "utf-8-sig")
    settings = read_settings(file, calibration={"model": "2pl"}, scoring={"ability": None})
    assert (settings.calibration.model, settings.scoring.ability, settings.marks.omitted) == ("2pl", "ml", ("8", "-"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[screen]\nfdr = 0.1", r"screen.fdr: there is no such setting. \[screen\] takes false_discovery_rate"),
        ('model = "2pl"', r"belongs under \[calibration\]"),
        ("[layouts]", "no such section"),
        ("[screen]\nfalse_discovery_rate = 5", "less than or equal to 0.25"),
        ('[marks]\nomitted = "8"', "write a list"),
        ("[marks]\nomitted = [", "settings.toml: .*TOML"),
    ],
)
def test_faults_name_the_setting(tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_settings(tmp_path / "settings.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[erasing]\nrate = 2", "erasing.rate: Input should be less than or equal to 1"),
        ("[erasing]\nlean = nan", "erasing.lean: Input should be a finite number"),
        ("[[tampering]]\nsheets = 2", r"tampering.1.sheets: there is no such setting. \[tampering\] takes level"),
        ("[tampering]\nunits = 2", r"write \[\[tampering\]\] above each one"),
        ("students = 9", r"belongs under \[population\]"),
        ("[population]\nstudents = 5_000_000\nitems = 2_000", "more than 500,000,000 answers"),
    ],
)
def test_faulty_designs_name_the_place(tmp_path, text, message):
    (tmp_path / "design.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_design(tmp_path / "design.toml", "realistic", {})


def test_a_design_file_changes_only_what_it_names(tmp_path):
    (tmp_path / "design.toml").write_text("[erasing]\nsmudges = 0.1")
    design = read_design(tmp_path / "design.toml", "paper", {"level": None}, population={"students": 10})
    assert design == Design(replace(PAPER.population, students=10), replace(PAPER.erasing, smudges=0.1))


def test_tiers_must_cover_every_school(tmp_path):
    (tmp_path / "settings.toml").write_text("[state_rules]\ntiers = { audit = 5 }")
    with pytest.raises(InputError, match="begin one tier at 0"):
        read_settings(tmp_path / "settings.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[layout.columns]\nSSID = "student_id"', "layout.columns.SSID: there is no such field. Put our name first"),
        ("[layout.columns]\nfinal = [12, 23]", "layout.columns.final: give one of"),
        ("[layout.columns]\nfinal = { start = 12, end = 23 }", "[layout.columns.final] takes header, column, start"),
        ("[layout.columns]\nfinal = { start = 1, length = 5 }", 'give "student_id" a start and length'),
        ("[[layout]]\n[[layout]]\n[layout.darkness]\ngap = 1", "layout.2.darkness.gap: there is no such setting"),
        ('[layout.columns]\nedited = "{item}_e"', "need both final_darkness and erased_darkness"),
        ("[marks]\nomitted = [9]\nmultiple = ['09']", 'more than one meaning is given to "9"'),
    ],
)
def test_faulty_layouts_are_explained(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError) as raised:
        read_settings(tmp_path / "s.toml")
    assert message in str(raised.value)
