"""How right the cache model is on public logs with known answers.

Example: python -m benchmarks.accuracy_real FOLDER
"""

import tempfile
from pathlib import Path

import click

from tests.cache import public_logs


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(folder):
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        transcripts = public_logs.ingested(folder / "claude-code", scratch / "transcripts")
        figures = (
            public_logs.model_fit(transcripts)
            | public_logs.links_without_ids(transcripts, scratch)
            | public_logs.mooncake_reuse(folder, scratch)
        )
    for name, value in figures.items():
        click.echo(f"{name:32} {value:.4f}")


if __name__ == "__main__":
    main()
