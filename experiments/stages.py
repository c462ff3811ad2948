"""What the papers' scripts share: their flags, and evaluations that are not repeated."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

import tyro

import lexjax
from lexjax.cli import PARSING
from lexjax.cli.flags import Classes, Table
from lexjax.cli.process import as_the_whole_process, at_a_terminal
from lexjax.cohort.cache import digest, file_digest
from lexjax.cohort.corpora import repairs_of
from lexjax.report.terminal import aligned

QUICK = (
    "QUICK MODE: the networks are barely trained, so these figures only show the script at work."
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Experiment:
    """A paper's tables, on any cohort.

    Args:
        cohort: A cohort table, or a folder of exported features.
        out: The folder for the tables and each stage's report. A stopped run resumes from it.
        quick: Train the networks for a moment only.
    """

    cohort: tyro.conf.Positional[Path]
    out: Path
    quick: bool = False
    classes: Classes
    table: Table

    def load(self) -> lexjax.Cohort:
        return lexjax.load_cohort(self.cohort, **vars(self.classes), **self.table.options())

    def stage(self, name: str, cohort: lexjax.Cohort, **options: Any) -> lexjax.Result:
        """An evaluation, or its stored result if the same one has finished before."""
        files = [file_digest(value) for value in options.values() if isinstance(value, Path)]
        content = cohort.fingerprint(), [subject.text for subject in cohort.samples], files
        folder = self.out / f"{name}-{digest(lexjax.__version__, content, repr(options))[:12]}"
        if (folder / "results.json").exists():
            return lexjax.load_result(folder)
        logging.getLogger("lexjax").info("Stage %s", name)
        return lexjax.evaluate(cohort, out=folder, **options)

    def show(self, tables: dict[str, list[list[str]]], cautions: list[str]) -> None:
        """Print the tables with the corpus's repairs, and keep them in tables.txt."""
        blocks = [f"{title}\n{aligned(rows)}" for title, rows in tables.items()] + cautions
        if (repairs := repairs_of(self.cohort)).is_file():
            blocks.append(f"As the corpus was imported:\n{repairs.read_text(encoding='utf-8')}")
        text = "\n\n".join([QUICK] * self.quick + blocks)
        (self.out / "tables.txt").write_text(f"{text}\n", encoding="utf-8")
        print(text)


def main(function: Any) -> None:
    """Run a script as the command runs: on every core, and with bad input as a message."""
    with as_the_whole_process(), at_a_terminal():
        lexjax.use_all_cores()
        tyro.cli(function, config=PARSING)
