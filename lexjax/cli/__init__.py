"""The `lexjax` command: flags in, one library call, text out."""

import atexit
import contextlib
import gc
import logging
import sys
from collections.abc import Iterator, Sequence

import tyro

from lexjax.cli.commands import COMMANDS
from lexjax.errors import InputError

PARSING = tyro.conf.DisallowNone, tyro.conf.OmitArgPrefixes


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:  # the process is ours
        # Collecting among the libraries' own objects, as they load and at exit, costs a second.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    with at_a_terminal():
        tyro.extras.subcommand_cli_from_dict(
            COMMANDS,
            prog="lexjax",
            description="Detect depression and dementia from speech and transcripts.",
            args=arguments,
            config=PARSING,
        )


@contextlib.contextmanager
def at_a_terminal() -> Iterator[None]:
    """Show the log, and turn bad input or Ctrl-C into a message and an exit status."""
    logger, handler = logging.getLogger("lexjax"), logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    except BrokenPipeError:  # the reader, such as head, has seen enough
        sys.exit(141)
    except (InputError, OSError) as error:
        print(f"lexjax: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("\nStopped. Run the same command to go on.", file=sys.stderr)
        sys.exit(130)
    finally:
        logger.removeHandler(handler)
