"""edgeface identify."""

import json
from pathlib import Path
from typing import Any

import click

from edgeface.cli import options
from edgeface.errors import UserError


def _in_words(face: dict[str, Any]) -> str:
    closest = f"closest {face['closest']}, " if face["closest"] and not face["name"] else ""
    return f"{face['name'] or 'nobody known'} ({closest}{face['score']:.2f})"


@click.command()
@options.trained_model
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True)
@options.as_json
def identify(model: Path, images: tuple[str, ...], as_json: bool) -> None:
    """Name the faces in photos."""
    from edgeface.parallel import each
    from edgeface.people import readable
    from edgeface.recognition.model import Model
    from edgeface.vision import photos

    loaded = Model.load(model)

    def result_of(file: str) -> dict[str, Any]:
        try:
            photo = photos.scan(Path(file), loaded.find)
        except UserError as error:
            return {"file": readable(file), "faces": [], "error": str(error)}
        faces = [
            {
                "name": match.person and match.person.name,
                "closest": match.closest and match.closest.name,
                "score": round(match.score, 4),
                "box": photo.box_in_file(face),
            }
            for face, match in zip(photo.faces, loaded.identify(photo.image, photo.faces), strict=True)
        ]
        return {"file": readable(file), "faces": faces}

    failed = False
    for result in each(result_of, images):
        if "error" in result:
            failed = True
            click.echo(f"Error: {result['file']}: {result['error']}", err=True)
        if as_json:
            click.echo(json.dumps(result, ensure_ascii=False).encode())
        elif "error" not in result:
            click.echo(f"{result['file']}: {', '.join(map(_in_words, result['faces'])) or 'no face'}")
    raise SystemExit(int(failed))
