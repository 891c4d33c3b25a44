from hypothesis import example, given, settings
from hypothesis import strategies as st

from secondmark.errors import StageError
from secondmark.phrases import listed, quoted, without_records

# The signs that mark quoted text and worksheets, often enough to meet each other.
PIECES = ['"', "'", " ", "(", ",", "\\", "\n", "[", "]", ".", "a", "key", ".xlsx[", '"..."']
awkward = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@given(st.text(max_size=20), st.text(max_size=20))
def test_no_quoted_text_survives_whatever_surrounds_it(before, after):
    text = f"{before}PUPIL{after}"
    message = f"e.xlsx[PUPIL] line 2: found {quoted(text)} among {listed([text, text, 'A', 'key'])}."
    assert without_records(message, {"key"}) == 'e.xlsx[...] line 2: found "..." among "...", "A", "key".'


@settings(max_examples=300)
@given(st.lists(st.tuples(awkward, awkward, awkward), min_size=1, max_size=4), awkward)
@example([('5" disk.csv line 2: found ', "", " ")], ".")
def test_nothing_outside_the_quotes_uncovers_a_record(parts, ending):
    message = "".join(words + quoted(f"{before}¤¤{after}") for words, before, after in parts) + ending
    assert "¤" not in without_records(message, {"key"})


@settings(max_examples=100)
@given(awkward, awkward, st.sampled_from([".xlsx", ".XLS", ".xlsm.gz"]), awkward, awkward)
def test_no_file_name_uncovers_a_worksheets_title(words, stem, suffix, title, ending):
    message = f"{words}{stem}{suffix}[¤{title.replace(']', '')}¤]{ending}"
    assert "¤" not in without_records(message, {"key"})


def test_a_stray_quotation_mark_leaves_the_place_and_the_remedy():
    message = f'5" disk.csv line 2: found {quoted("Ann Lee ")} in {quoted("key")}. Correct [marks].'
    assert without_records(message, {"key"}) == '5" disk.csv line 2: found "..." in "key". Correct [marks].'


@given(st.sampled_from(["input", "passing", "program"]), st.text())
def test_a_failure_is_recovered_from_its_message(cause, summary):
    assert StageError.parse(str(StageError("score", cause, summary))).args == ("score", cause, summary)
