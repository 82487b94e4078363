"""edgeface identify."""

import json
from dataclasses import asdict
from pathlib import Path

import click

import edgeface
from edgeface.cli import options


def _in_words(face: "edgeface.Identification") -> str:
    if face.name:
        return f"{face.name} ({face.score:.2f})"
    closest = f"closest {face.closest}, " if face.closest else ""
    return f"nobody known ({closest}{face.score:.2f})"


def _print_json(**fields: object) -> None:
    click.echo(json.dumps(fields, ensure_ascii=False).encode())


@click.command()
@options.trained_model
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True)
@options.as_json
def identify(model: Path, images: tuple[str, ...], as_json: bool) -> None:
    """Name the faces in photos."""
    from edgeface.parallel import each
    from edgeface.people import readable

    recogniser = edgeface.load(model)

    def faces_in(image: str) -> "list[edgeface.Identification] | edgeface.ImageError":
        try:
            return recogniser.identify(image)
        except edgeface.ImageError as error:
            return error

    status = 0
    for file, result in zip(map(readable, images), each(faces_in, images), strict=True):
        if isinstance(result, edgeface.ImageError):
            status = 1
            click.echo(f"Error: {file}: {result}", err=True)
            if as_json:
                _print_json(file=file, faces=[], error=str(result))
        elif as_json:
            _print_json(file=file, faces=[asdict(face) for face in result])
        else:
            click.echo(f"{file}: {', '.join(map(_in_words, result)) or 'no face'}")
    raise SystemExit(status)
