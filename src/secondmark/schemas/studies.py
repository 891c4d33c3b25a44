"""The tables of a study."""

from secondmark.schemas.columns import COUNT, NUMBER, TEXT
from secondmark.schemas.tables import TABLES, Table

_PAPER = {
    "paper_table": (COUNT, "The table's number in Wollack, Cohen & Eckerly (2015)."),
    "condition": (TEXT, "The row: erasures on a sheet, a kind of honest erasure, or an amount of tampering."),
    "quintile": (COUNT, "The fifth of true ability, from 1 for the weakest. Null for all of them."),
    "measure": (TEXT, "The column: an alpha, or a count, bias or root mean square error of abilities."),
    "published": (NUMBER, "The paper's figure. Null where it prints none."),
    "ours": (NUMBER, "This study's figure."),
    "standard_error": (NUMBER, "The sampling error of ours."),
    "screen": (NUMBER, "In Tables 5, 6 and 8, the same rate for secondmark's own p_value."),
}
_DETECTION = {
    "test_id": (TEXT, "The test."),
    "level": (
        TEXT,
        "students, classes or schools. A school counts if any of its classes is tampered with in that way.",
    ),
    "tampered_sheets": (COUNT, "Sheets tampered with in each class, from its weaker half. 0 for the honest units."),
    "changes": (COUNT, "Wrong answers changed to right on each of them."),
    "units": (COUNT, "Such units in all the simulated administrations."),
    "flagged": (NUMBER, "The share of them that is flagged."),
    "significant": (NUMBER, "The share with p_value <= 0.001."),
    "edi_significant": (NUMBER, "The share with edi_p <= 0.001."),
    "state_flagged": (NUMBER, "The share that the states' rule flags."),
}
_ACCURACY = {
    "bias_se": (NUMBER, "The sampling error of a bias."),
    "sd": (NUMBER, "The standard deviation of the estimates."),
    "mean_se": (NUMBER, "The mean of their standard errors."),
    "coverage": (NUMBER, "The share of estimates within 1.96 standard errors of the truth."),
}
_PARAMETER = {"parameter": (TEXT, "slope, intercept or correlation."), "node": (TEXT, "The node, or the two nodes.")}
_RECOVERY = _PARAMETER | {
    "item": (COUNT, "The item, from 1."),
    "truth": (NUMBER, "The value that the data were drawn from."),
    "data_sets": (COUNT, "Data sets on which the fit converged."),
    "bias": (NUMBER, "The mean estimate less the truth."),
    **_ACCURACY,
}
_RECOVERY_SUMMARY = _PARAMETER | {
    "least_bias": (NUMBER, "The lowest bias over the items."),
    "most_bias": (NUMBER, "The highest."),
    "published_least": (NUMBER, "The paper's lowest."),
    "published_most": (NUMBER, "The paper's highest."),
    **_ACCURACY,
}
_FEATURES = {
    "feature": (TEXT, "A column of a run's answer_changes."),
    "published_original": (NUMBER, "In the paper's real data."),
    "published_simulated": (NUMBER, "In the data that the paper drew from its fit."),
    "original": (NUMBER, "In a simulated data set that stands in for the real one."),
    "simulated": (NUMBER, "The mean over data sets drawn from its estimated parameters and traits."),
}

STUDY_TABLES = {
    "recovery": Table(tuple(_RECOVERY), declared=_RECOVERY),
    "recovery_summary": Table(tuple(_RECOVERY_SUMMARY), declared=_RECOVERY_SUMMARY),
    "change_features": Table(tuple(_FEATURES), declared=_FEATURES),
    "paper_tables": Table(tuple(_PAPER), declared=_PAPER),
    "detection": Table(tuple(_DETECTION), declared=_DETECTION),
    "warnings": TABLES["warnings"],
}
