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
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        for name, logs in public_logs.MEASURED.items():
            store = public_logs.ingested(folder / logs, scratch / name)
            show(name, public_logs.model_fit(store))
            for cause, (count, usd) in sorted(public_logs.causes(store).items()):
                click.echo(f"  {cause:22} {count:6} misses, ${usd:.2f}")
            if name == "Claude Code":
                show("The same, as counts alone", public_logs.links_without_ids(store, scratch))
        show("Mooncake", public_logs.mooncake_reuse(folder, scratch))


def show(title, figures):
    click.echo(title)
    for name, value in figures.items():
        click.echo(f"  {name:22} {value:.4f}")


if __name__ == "__main__":
    main()
