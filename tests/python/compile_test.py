import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import kiln
import onnx
import pytest
from kiln import _compiler
from numpy.testing import assert_allclose

from tests.python.models import dense, expected_dense, from_text, long_chain, random


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KILN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/models"


@pytest.fixture
def compiles(monkeypatch):
    commands, run = [], _compiler.run
    monkeypatch.setattr(_compiler, "run", lambda *arguments: (commands.append(arguments), run(*arguments)))
    return commands


def check(model, seed=0):
    assert_allclose(model(random(3, 16))[0], expected_dense(random(3, 16), seed), rtol=1e-5, atol=1e-5)


def test_takes_every_kind_of_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(dense(), "--odd name.onnx")
    module = kiln.from_onnx(dense())
    module.save("script.py")
    for model in ["--odd name.onnx", Path("script.py"), dense(), dense().SerializeToString(), module, module["main"]]:
        check(kiln.compile(model))


def test_input_shapes():
    assert kiln.compile(dense(), input_shapes={"x": (3, 16)}).outputs[0].shape == (3, 24)
    assert kiln.from_onnx(dense(), input_shapes="x:[3,16]")["main"].results[0].shape == (3, 24)
    with pytest.raises(ValueError, match="5"):
        kiln.compile(dense(), input_shapes={"x": ["rows:1..4", 16]})(random(5, 16))


def test_the_cache_goes_by_contents(tmp_path, compiles):
    for name, seed, count in [("a", 0, 1), ("a", 0, 1), ("b", 0, 1), ("a", 1, 2)]:
        onnx.save(dense(seed), tmp_path / f"{name}.onnx")
        check(kiln.compile(tmp_path / f"{name}.onnx"), seed)
        assert len(compiles) == count
    kiln.compile(tmp_path / "a.onnx", strict_math=True)
    kiln.compile(tmp_path / "a.onnx", cache=False)
    assert len(compiles) == 4


def test_the_cache_sees_external_data_and_a_modules_weights(tmp_path, compiles):
    for seed in [0, 1, 0]:
        (tmp_path / "data").unlink(missing_ok=True)
        onnx.save(dense(seed), tmp_path / "m.onnx", save_as_external_data=True, location="data", size_threshold=0)
        check(kiln.compile(tmp_path / "m.onnx"), seed)
    assert len(compiles) == 2
    for seed in [0, 1]:
        check(kiln.compile(kiln.from_onnx(dense(seed))), seed)


def test_a_damaged_or_unusable_cache_does_no_harm(cache, monkeypatch):
    kiln.compile(dense())
    [entry] = cache.iterdir()
    entry.unlink()
    entry.write_bytes(b"\x7fELF")
    check(kiln.compile(dense()))
    monkeypatch.setenv("KILN_CACHE", "/proc/nowhere")
    check(kiln.compile(dense()))


def test_the_cache_keeps_to_its_limit_and_models_outlive_it(cache, monkeypatch, tmp_path):
    monkeypatch.setenv("KILN_MODEL_CACHE_MB", "1")
    models = [kiln.compile(dense(seed)) for seed in range(6)]
    assert 0 < sum(file.stat().st_size for file in cache.iterdir()) <= 1_000_000
    models[0].save(tmp_path / "first.so")
    check(kiln.load(tmp_path / "first.so"))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (["missing.onnx"], FileNotFoundError, "missing"),
        ([b"junk"], kiln.CompileError, "the ONNX model"),
        ([3], TypeError, "got int"),
        ([dense(), "wasm32"], kiln.CompileError, "with kiln.export"),
        ([dense(), "no-such-cpu"], kiln.CompileError, "no-such-cpu"),
        (
            [from_text("g (string[1] x) => (string[1] y) { y = StringConcat(x, x) }")],
            kiln.UnsupportedError,
            "(?i)string",
        ),
    ],
)
def test_errors_have_fitting_types(arguments, error, message):
    with pytest.raises(error, match=message):
        kiln.compile(*arguments)


def test_a_model_for_another_machine_can_only_be_saved(tmp_path):
    model = kiln.compile(dense(), target="aarch64")
    model.save(tmp_path / "arm.so")
    assert (tmp_path / "arm.so").read_bytes()[18] == 183  # EM_AARCH64
    with pytest.raises(kiln.UnsupportedError, match="aarch64"):
        model(random(1, 16))


def test_exports_other_kinds_of_artifact(tmp_path):
    kiln.export(dense(), tmp_path / "model.tar")
    check(kiln.load(tmp_path / "model.tar"))
    kiln.export(dense(), tmp_path / "apart.so", separate_weights=True)
    kiln.load(tmp_path / "apart.so").save(tmp_path / "copy.so")
    check(kiln.load(tmp_path / "copy.so"))
    kiln.compile(dense(seed=1)).save(tmp_path / "copy.so")
    check(kiln.load(tmp_path / "copy.so"), seed=1)


def children():
    return [pid for task in Path("/proc/self/task").iterdir() for pid in (task / "children").read_text().split()]


def test_ctrl_c_ends_a_compile_and_other_threads_run_during_it(cache):
    def interrupt():
        while not any(b"compile" in Path(f"/proc/{pid}/cmdline").read_bytes() for pid in children()):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGINT)

    _compiler.identity()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        kiln.compile(long_chain(500))
    signal.signal(signal.SIGINT, previous)
    assert children() == []
    assert not cache.exists()


def test_progress_shows_only_when_wanted(capsys):
    kiln.compile(dense())
    assert capsys.readouterr() == ("", "")
    kiln.compile(long_chain(40), progress=True)
    shown = capsys.readouterr().err
    assert "kiln.compile: generating code" in shown
    assert shown.endswith(" \r")


def test_importing_it_loads_neither_torch_nor_onnx():
    code = "import kiln, sys; print({'torch', 'onnx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_cache_notices_other_tuning_records(tmp_path):
    records, double = (
        tmp_path / "records.jsonl",
        "@R.function\ndef main(x: R.Tensor((2,), 'int32')):\n    return R.add(x, x)",
    )
    records.touch()
    assert list(kiln.compile(kiln.parse(double), tuning_records=records)([1, 2])) == [2, 4]
    records.write_text("something else")
    with pytest.raises(kiln.CompileError, match="holds no tuning records"):
        kiln.compile(kiln.parse(double), tuning_records=records)
