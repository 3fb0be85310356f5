import gzip

import zstandard

from tests.simulation import samples


def content_of(path):
    """Compressors differ between platforms, so what they hold is compared."""
    decompress = {".gz": gzip.decompress, ".zst": zstandard.decompress}.get(path.suffix, bytes)
    return decompress(path.read_bytes())


def test_committed_samples_are_what_the_generator_makes(sample_logs):
    made = dict(samples.files())
    committed = {path for path in sample_logs.rglob("*") if path.is_file()}

    assert committed - set(made) == {sample_logs / "README.md"}
    assert [path for path, content in made.items() if content_of(path) != content] == []
    assert sum(path.stat().st_size for path in committed) < 3_000_000
