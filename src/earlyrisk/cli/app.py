"""The commands. Each imports the library only when it runs, so that --help answers at once."""

from typing import Annotated

from typer import Exit, Option, Typer, echo

from earlyrisk.cli import (
    campaign,
    convert,
    demo,
    download,
    evaluate,
    explain,
    features,
    inspect,
    multimodal,
    own_model,
    predict,
    purge,
    score,
    select,
    serve,
    symptoms,
    train,
)

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        echo(f"earlyrisk {version('earlyrisk')}")
        raise Exit


@app.callback()
def earlyrisk(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Read timelines post by post, and alert early on signs of risk.

    A research aid, never a diagnosis. Data stays on your own machines.
    """


for command in (
    demo.demo,
    inspect.inspect,
    convert.convert,
    evaluate.evaluate,
    own_model.check,
    train.train,
    predict.predict,
    explain.explain,
    serve.serve,
    serve.reviews,
    score.score,
    features.features,
    select.select,
    symptoms.symptoms,
    multimodal.words,
    multimodal.pictures,
    download.download,
    purge.purge,
):
    app.command()(command)
app.add_typer(campaign.app, name="campaign")
