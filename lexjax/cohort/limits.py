"""The most that lexjax reads. Each is far above what a study holds, and is checked first."""

TABLE_ROWS = 1_000_000
TABLE_BYTES = 200_000_000  # of a workbook, once unzipped
RECORDING_HOURS = 6
TRANSCRIPT_BYTES = 10_000_000
CLASSES = 20
