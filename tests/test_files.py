"""Nothing of a user's is replaced, and no failure or rival leaves half of a save."""

import contextlib
import errno
import itertools
import os
from pathlib import Path

import pytest

import lexjax
from lexjax import files, sealed

OLD, NEW = {"a": b"old a", "b": b"old b"}, {"a": b"new a", "b": b"new b"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def save(folder, set_of_files):
    files.replace_together(folder, set_of_files, check=lambda _: None)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), files.atomic(tmp_path / "a") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("earlier", [OLD, {}])
@pytest.mark.parametrize(
    ("owner", "name", "call"), [(os, "fsync", 1), *((Path, "replace", i) for i in range(3))]
)
def test_a_set_of_files_is_never_half_replaced(tmp_path, monkeypatch, earlier, owner, name, call):
    save(tmp_path, earlier | {"mine": b"kept"})
    real, calls = getattr(owner, name), itertools.count()

    def failing(*arguments):
        visible = set(contents(tmp_path).values())
        assert not (visible & set(OLD.values()) and visible & set(NEW.values()))
        assert files.read_together(tmp_path, NEW) in (earlier, NEW)
        if next(calls) == call:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)
    with pytest.raises(lexjax.InputError, match=r"cannot write to .*No space left"):
        save(tmp_path, NEW)
    was_saved = name == "replace" and call > 0
    assert files.read_together(tmp_path, NEW) == (NEW if was_saved else earlier)
    save(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"mine": b"kept"}
    assert not any(path.is_dir() for path in tmp_path.iterdir())


@pytest.mark.parametrize(
    "spoil", [lambda b: b"", lambda b: b[:-1], lambda b: b"x" + b[1:], lambda b: bytes(4)]
)
def test_a_sealed_file_knows_any_damage(tmp_path, spoil):
    sealed.write_sealed(path := tmp_path / "a", [b"one", bytes(3 << 20)])
    assert sealed.is_sealed(path)
    assert sealed.read_sealed(path) == b"one" + bytes(3 << 20)
    path.write_bytes(spoil(path.read_bytes()))
    assert not sealed.is_sealed(path)
    assert sealed.read_sealed(path) is None


WRITERS = {
    "result": lambda cohort, out: lexjax.evaluate(cohort, "la-a", k=20, baselines=False, out=out),
    "model": lambda cohort, out: lexjax.train(cohort, "la-a", k=20).save(out),
    "export": lambda cohort, out: lexjax.prepare(cohort, out, "la-a"),
    "simulation": lambda _, out: lexjax.simulate_cohort(out, subjects=2, seconds=0.1),
}


@pytest.mark.parametrize(
    ("writer", "name"),
    [
        *(("result", name) for name in ("baselines.csv", "table.tex", "results.json")),
        *(("model", name) for name in ("model.json", "model.safetensors")),
        ("export", "features.json"),
        ("simulation", "cohort.csv"),
    ],
)
@pytest.mark.parametrize("edited", [False, True])
def test_a_file_that_is_not_as_lexjax_wrote_it_is_never_replaced(
    text_cohort, tmp_path, writer, name, edited
):
    cohort, out = text_cohort(), tmp_path / "study"
    out.mkdir()
    for _ in range(2 * edited):
        WRITERS[writer](cohort, out)
    (out / name).write_text('{"mine": 1}')
    with pytest.raises(lexjax.InputError, match=f"{name} is there"):
        WRITERS[writer](cohort, out)
    assert (out / name).read_text() == '{"mine": 1}'


@pytest.mark.parametrize("writer", WRITERS)
def test_nothing_else_in_the_folder_is_deleted(text_cohort, tmp_path, writer):
    names = ".checkpoints/a", ".incoming/a", ".outgoing/a", f"subjects/{'0' * 64}.safetensors"
    paths = [tmp_path / "study" / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True)
        path.write_text("mine")
    WRITERS[writer](text_cohort(), tmp_path / "study")
    assert [list(path.parent.glob(path.name)) for path in paths] == [[path] for path in paths]
    assert list((tmp_path / "study/.checkpoints").iterdir()) == paths[:1]


def test_an_export_does_not_replace_the_one_that_it_reads(text_cohort, tmp_path):
    lexjax.prepare(text_cohort(), tmp_path / "a", "la-a")
    some = lexjax.load_cohort(tmp_path / "a", where="label=case")
    with pytest.raises(lexjax.InputError, match="being read"):
        lexjax.prepare(some, tmp_path / "a", "la-a")


@pytest.mark.skipif(os.name != "posix", reason="uses permissions")
@pytest.mark.parametrize("writer", ["model", "export"])
def test_models_and_exports_are_private(text_cohort, tmp_path, writer):
    (out := tmp_path / "shared").mkdir()
    WRITERS[writer](text_cohort(), out)
    assert {path.stat().st_mode & 0o777 for path in out.rglob("[!.]*.*")} == {0o600}


@contextlib.contextmanager
def no_room_past(size):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_disk_that_takes_no_more_gets_one_message_and_spoils_nothing(simulated_table, tmp_path):
    with (
        pytest.raises(lexjax.InputError, match=r"^cannot write to") as caught,
        no_room_past(20_000),
    ):
        lexjax.load_cohort(simulated_table, cache=tmp_path)
    assert len(caught.value.problems) == 1
    assert lexjax.load_cohort(simulated_table, cache=tmp_path).having("audio").all()


@pytest.mark.parametrize("spoil", [lambda b: b"", lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:]])
def test_damaged_cache_entries_and_checkpoints_are_made_again(
    simulated_table, tmp_path, monkeypatch, spoil
):
    def evaluate():
        cohort = lexjax.load_cohort(simulated_table, positive="case", cache=tmp_path / "cache")
        systems = {"svm": {}, "lstm": {"epochs": 2}}
        return lexjax.evaluate(cohort, systems, baselines=False, out=tmp_path / "out").predictions

    monkeypatch.setattr("lexjax.api.remove_checkpoints", lambda _: None)
    expected = evaluate()
    whole = {p: p.read_bytes() for p in (*tmp_path.glob("cache/*/*"), *tmp_path.glob("out/.*/*"))}
    assert {path.parent.name for path in whole} == {"audio", "features", ".checkpoints"}
    for path, content in whole.items():
        path.write_bytes(spoil(content))
    assert evaluate().equals(expected)
    assert all(path.read_bytes() == content for path, content in whole.items())
