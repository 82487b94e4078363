"""edgeface demo."""

import click


@click.command()
@click.option("--once", is_flag=True, help="Play the scene one time, without the page, and exit.")
def demo(once: bool) -> None:
    """Run the whole product on a fictional household. It needs no camera and no network."""
    from edgeface.demo.show import show

    raise SystemExit(show(once, click.echo))
