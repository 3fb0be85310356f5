import pytest

from tests.formats.reading import as_lines, read_file


@pytest.fixture
def read(tmp_path):
    """Read records, or lines of text, as one file."""

    def read_records(*records, mappings=(), name="log.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(as_lines(records))
        return read_file(path, mappings=mappings)

    return read_records
