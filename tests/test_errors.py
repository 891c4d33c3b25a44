from hypothesis import given
from hypothesis import strategies as st

from secondmark.errors import StageError
from secondmark.phrases import listed, quoted, without_records


@given(st.text(max_size=20), st.text(max_size=20))
def test_no_quoted_text_survives_whatever_surrounds_it(before, after):
    text = f"{before}PUPIL{after}"
    message = f"e.xlsx[PUPIL] line 2: found {quoted(text)} among {listed([text, text, 'A', 'key'])}."
    assert without_records(message, {"key"}) == 'e.xlsx[...] line 2: found "..." among "...", "A", "key".'


@given(st.sampled_from(["input", "passing", "program"]), st.text())
def test_a_failure_is_recovered_from_its_message(cause, summary):
    assert StageError.parse(str(StageError("score", cause, summary))).args == ("score", cause, summary)
