import itertools
from pathlib import Path

import pytest

from lexjax import files

OLD, NEW = {"a": "old a", "b": "old b"}, {"a": "new a", "b": "new b"}


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.is_file()}


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), files.atomic(tmp_path / "a") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": "old"}


@pytest.mark.parametrize("earlier", [OLD, {}])
@pytest.mark.parametrize(
    ("method", "call"), [("write_bytes", 1), *(("replace", i) for i in range(4))]
)
def test_a_set_of_files_is_never_half_replaced(tmp_path, monkeypatch, earlier, method, call):
    files.replace_together(tmp_path, earlier | {"mine": "kept"})
    real, calls = getattr(Path, method), itertools.count()

    def failing(*arguments, **options):
        visible = set(contents(tmp_path).values())
        assert not (visible & set(OLD.values()) and visible & set(NEW.values()))
        if next(calls) == call:
            raise OSError("disk full")
        return real(*arguments, **options)

    monkeypatch.setattr(Path, method, failing)
    try:
        files.replace_together(tmp_path, NEW)
    except OSError:
        assert contents(tmp_path) == earlier | {"mine": "kept"}
        files.replace_together(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"mine": "kept"}
    assert len(list(tmp_path.iterdir())) == 3
