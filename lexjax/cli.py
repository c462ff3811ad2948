"""The `lexjax` command: flags in, one library call, text out."""

import logging
import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import tyro

import lexjax
from lexjax.errors import InputError

logger = logging.getLogger("lexjax")

T = TypeVar("T")
# Left out, a flag takes its value from the configuration file or the library.
Flag = Annotated[T | None, tyro.conf.arg(help_behavior_hint="")]

_DEMO_SYSTEMS: dict[str, dict[str, Any]] = {
    "la-ac": {"k": 100},
    "cnn-lpr": {"steps": 150},
    "svm": {},
    "lstm": {"epochs": 40},
}


def evaluate(
    cohort: Annotated[Path, tyro.conf.arg(metavar="COHORT")],
    /,
    *,
    positive: Annotated[str, tyro.conf.arg(metavar="LABEL")],
    out: Annotated[Path, tyro.conf.arg(metavar="DIR")],
    systems: Annotated[Flag[list[str]], tyro.conf.arg(metavar="NAME...")] = None,
    preset: Annotated[Flag[str], tyro.conf.arg(metavar="NAME")] = None,
    config: Annotated[Flag[Path], tyro.conf.arg(metavar="FILE.toml")] = None,
    protocol: Flag[Literal["cv", "train-cv", "dev", "test"]] = None,
    folds: Flag[int] = None,
    seeds: Flag[int] = None,
    seed: Flag[int] = None,
    confounder: Annotated[Flag[str], tyro.conf.arg(metavar="COLUMN")] = None,
    mitigation: Flag[Literal["balance", "wasserstein", "none"]] = None,
    class_weights: Flag[bool] = None,
    k: Flag[int] = None,
    network: Flag[Literal["subseg", "seg"]] = None,
    window: Flag[float] = None,
    schedule: Flag[Literal["default", "published"]] = None,
    steps: Flag[int] = None,
    epochs: Flag[int] = None,
    precision: Flag[Literal["float32", "bfloat16"]] = None,
    cache: Annotated[Flag[Path], tyro.conf.arg(metavar="DIR")] = None,
    distributed: Annotated[bool, tyro.conf.FlagCreatePairsOff] = False,
) -> None:
    """Cross-validate systems on a cohort, and say how well each does.

    Args:
        cohort: A CSV table with the columns subject and label, and audio, transcript or text.
        positive: The label of the class to detect.
        out: The folder for predictions.csv and results.json. An interrupted run resumes from it.
        systems: Any of la-a, la-ac, cnn-zff, cnn-lpr, cnn-raw, svm, lstm, mla, egemaps and vote.
            Default: all that the cohort has data for, but cnn-raw and egemaps.
        preset: A paper's systems and settings: comorbidity-2025.
        config: Options, and named systems with their settings. Flags outrank it.
        protocol: Default: cv, or with a split column dev, else test.
        folds: Default: 5. A fold column fixes them instead.
        seeds: How many times to repeat it all, with new folds. Default: 1.
        seed: The first seed. Default: 0.
        confounder: A column with two values, such as a second diagnosis.
        mitigation: What to do about the confounder. Default: balance.
        class_weights: Whether the two classes weigh the same. Default: True.
        k: The size of a lexicon. Default: 500.
        network: The CNNs' layers. Default: subseg.
        window: The CNNs' window in seconds. Default: 0.25.
        schedule: The CNNs' windows and optimiser. The published one takes hours.
        steps: The CNNs' training steps. Default: 1,000 an hour of audio, from 2,000 to 10,000.
        epochs: For lstm and mla. Default: 100.
        precision: Of the networks' arithmetic. Default: float32.
        cache: Where prepared data goes. Default: $LEXJAX_CACHE, or your cache folder.
        distributed: Share the work among the tasks of a Slurm job or the hosts of a TPU pod.
    """
    flags = {name: value for name, value in locals().items() if value is not None}
    for name in ("cohort", "positive", "out", "config", "cache", "distributed"):
        flags.pop(name, None)
    options = _merge(_read_config(config) if config else {}, flags)
    _evaluate(cohort, positive, out, cache, options, distributed)


def demo(*, out: Annotated[Path, tyro.conf.arg(metavar="DIR")] = Path("lexjax-demo")) -> None:
    """Simulate a small cohort, and evaluate text, waveform and frame systems on it.

    Args:
        out: The folder for the result and, in simulated/, the cohort.
    """
    logger.info("Simulating a cohort in %s", out / "simulated")
    table = lexjax.simulate_cohort(out / "simulated")
    options = {"systems": _DEMO_SYSTEMS, "confounder": "decline"}
    _evaluate(table, "case", out, table.with_name("cache"), options)
    print("The data is simulated: these scores say nothing about any real disorder.")


def _evaluate(
    table: Path,
    positive: str,
    out: Path,
    cache: Path | None,
    options: dict[str, Any],
    distributed: bool = False,
) -> None:
    from lexjax.cohort import survey_cohort
    from lexjax.cohort.cache import Cache
    from lexjax.evaluation.plan import Design, make_plan
    from lexjax.report import terminal_table
    from lexjax.startup import start_devices
    from lexjax.training.devices import is_first_host

    start_devices(Cache.at(cache).folder / "compiled", distributed=distributed)
    cohort, problems = survey_cohort(table, positive=positive, cache=cache)
    if problems:
        try:  # so that too few subjects, say, is not a second surprise
            if cohort.negative:
                make_plan(cohort, Design(**{k: options[k] for k in Design.names() if k in options}))
        except InputError as error:
            problems += error.problems
        raise InputError(*problems)
    result = lexjax.evaluate(cohort, out=out, **options)
    if is_first_host():
        print(f"\n{terminal_table(result)}\nWrote predictions.csv and results.json to {out}")


def _read_config(path: Path) -> dict[str, Any]:
    from lexjax.cohort.text import read_text

    try:
        options = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    if misplaced := options.keys() & {"cohort", "positive", "out", "cache"}:
        raise InputError(f"{path} cannot set {', '.join(sorted(misplaced))}; use the command line")
    named = options.get("systems")
    for settings in [options, *(named.values() if isinstance(named, dict) else ())]:
        if isinstance(settings, dict) and "opensmile_config" in settings:
            settings["opensmile_config"] = path.parent / str(settings["opensmile_config"])
    return options


def _merge(config: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Flags outrank the file. `--systems` picks among the file's systems as well as ours."""
    if "systems" in flags and isinstance(named := config.get("systems"), dict):
        flags = flags | {"systems": {name: named.get(name, {}) for name in flags["systems"]}}
    return config | flags


def main(arguments: Sequence[str] | None = None) -> None:
    handler = logging.StreamHandler()
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        tyro.extras.subcommand_cli_from_dict(
            {"demo": demo, "evaluate": evaluate},
            prog="lexjax",
            description="Detect depression and dementia from speech and transcripts.",
            args=arguments,
            config=(tyro.conf.DisallowNone,),
        )
    except (InputError, OSError) as error:
        print(f"lexjax: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        print("\nStopped. Run the same command to go on.", file=sys.stderr)
        sys.exit(130)
    finally:
        logger.removeHandler(handler)
