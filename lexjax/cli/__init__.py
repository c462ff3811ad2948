"""The `lexjax` command: flags in, one library call, text out."""

import contextlib
from collections.abc import Sequence

import tyro

from lexjax.cli.commands import COMMANDS
from lexjax.cli.process import as_the_whole_process, at_a_terminal

PARSING = tyro.conf.DisallowNone, tyro.conf.OmitArgPrefixes


def main(arguments: Sequence[str] | None = None) -> None:
    process = as_the_whole_process() if arguments is None else contextlib.nullcontext()
    with process, at_a_terminal():
        tyro.extras.subcommand_cli_from_dict(
            COMMANDS,
            prog="lexjax",
            description="Detect depression and dementia from speech and transcripts.",
            args=arguments,
            config=PARSING,
        )
