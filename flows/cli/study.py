"""`polarcore study`: from processed sessions to the table of a three-way ranking study."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from .bar import progress_bar
from .options import local_folder

app = typer.Typer(help="Run a blinded study in which people rank three versions.", no_args_is_help=True)

Study = Annotated[Path, typer.Argument(metavar="STUDY", help="A folder made by `polarcore study make`.")]


@app.command()
def make(
    results: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of `polarcore process`.")],
    out: Annotated[
        Path, typer.Option(metavar="STUDY", help="The study's folder.", file_okay=False, callback=local_folder)
    ],
    participants: Annotated[int | None, typer.Option(help="How many take part.", show_default="20")] = None,
    file: Annotated[Path | None, typer.Option(help="A study file: clips, versions, modes, crop and texts.")] = None,
) -> None:
    """Render the videos and plan who sees what. Run it again to add participants."""
    from polarcore.study.make import make_study

    out = out.expanduser()
    with progress_bar("Making videos") as progress:
        made = make_study(results, out, study_file=file, participants=participants, progress=progress)
    for note in made.notes:
        typer.echo(f"Note: {note}", err=True)
    typer.echo(f"Clips: {made.clips}. Participants: {made.participants}. Videos: {made.videos} ({made.encoded} new).")
    typer.echo(f"Next: polarcore study serve {shlex.quote(str(out))}")


@app.command()
def serve(
    study: Study,
    port: Annotated[int, typer.Option(help="Keep it the same, and links keep working after a restart.")] = 8642,
    host: Annotated[str, typer.Option(help="Give 0.0.0.0 to open the page to your network.")] = "127.0.0.1",
) -> None:
    """Serve the ranking page, and print each participant's link."""
    from polarcore.study.links import serve_study

    serve_study(study, typer.echo, port=port, host=host)


@app.command("import")
def import_form(study: Study, form: Annotated[Path, typer.Argument(help="A filled copy of the blank form.")]) -> None:
    """Add rankings that were collected on paper."""
    from polarcore.study.folder import StudyFolder
    from polarcore.study.paper_forms import import_rankings

    imported = import_rankings(StudyFolder(study), form)
    typer.echo(f"Rankings added: {imported.added}. Already there: {imported.known}. Blank rows: {imported.blank}.")


@app.command()
def analyze(
    study: Study,
    finished_only: Annotated[bool, typer.Option("--finished-only", help="Count only those who finished.")] = False,
) -> None:
    """Print the main table, and write HTML, CSV and LaTeX."""
    from polarcore.study.analyze import analyze_study
    from polarcore.study.folder import StudyFolder
    from polarcore.study.wording import summary

    typer.echo(summary(analyze_study(study, finished_only=finished_only)))
    typer.echo(f"Results: {StudyFolder(study).results / 'index.html'}")
