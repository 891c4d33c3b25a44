"""The limits on input files and on studies."""

MOST_FILE_BYTES = 4 * 2**30
# A packed file may grow by this factor, or to the size below if that is more.
MOST_UNPACKING_RATIO, ANY_UNPACKED_BYTES = 200, 2**28
MOST_LINE_BYTES = 2**20
MOST_COLUMNS = 20_000
MOST_WORKSHEET_CELLS = 10**8
MOST_FORMS = 1_000
MOST_POSITION = 10_000
MOST_CELLS = 2 * 10**9

# The least and the most.
STUDY_STUDENTS, STUDY_DATA_SETS, STUDY_CLASSES = (1_000, 1_000_000), (2, 2_000), (1, 2_000)
