import pytest

from secondmark.errors import InputError
from secondmark.extracts.settings import read_settings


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
        ("[report]", "no such section"),
        ("[screen]\nfalse_discovery_rate = 5", "less than or equal to 0.25"),
        ('[marks]\nomitted = "8"', "write a list"),
        ("[marks]\nomitted = [", "settings.toml: .*TOML"),
    ],
)
def test_faults_name_the_setting(tmp_path, text, message):
    (tmp_path / "settings.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_settings(tmp_path / "settings.toml")
