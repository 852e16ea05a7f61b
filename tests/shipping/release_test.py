"""The tarball is all that a user needs."""

import pathlib
import re
import shlex

import numpy as np
import onnx
import pytest

from tests.shipping import models
from tests.shipping.release import SYSTEM_PATH, TOOLS, Release, call, normalized, pooled, system_compiler


@pytest.fixture(scope="module")
def release(tmp_path_factory) -> Release:
    return Release(tmp_path_factory.mktemp("release"))


def test_loads_nothing_from_outside_but_glibc(release) -> None:
    loaded = re.findall(r"=> (/.*) \(0x", call(release.root / "bin/kiln", LD_TRACE_LOADED_OBJECTS="1"))
    outside = {pathlib.Path(path).name.split(".")[0] for path in loaded if not path.startswith(str(release.root))}
    assert "libc" in outside
    assert outside <= {"libc", "libm", "libdl", "libpthread", "librt"}


def test_has_its_version_and_the_licences(release) -> None:
    version = release.kiln("--version")
    assert release.root.name == "-".join(version.split()[:2])
    assert "architectures: x86_64 aarch64 riscv64 wasm32" in version
    licensed = {folder.name for folder in (release.root / "share/licenses").iterdir()}
    assert {"libllvm21", "lld", "libonnx", "libprotobuf", "libabseil", "libstdcxx", "dlpack", "cli11"} <= licensed


def test_the_c_example_labels_an_image(release, tmp_path) -> None:
    model, _ = models.vision(tmp_path, side=224)
    pixels = np.random.default_rng(0).integers(256, size=(224, 224, 3), dtype=np.uint8)
    release.kiln("compile", model, "-o", tmp_path / "model.so")
    labels = [f"class {index}" for index in range(10)]
    best = np.argsort(-models.reference(model, {"image": normalized(pixels)})[0])[:5]
    assert release.classify(tmp_path / "model.so", pixels, labels) == [labels[index] for index in best]
    assert "scores  float32[1, 10]" in call(release.root / "bin/kiln-run", tmp_path / "model.so")


def test_the_cxx_example_embeds_tokens(release, tmp_path) -> None:
    model, _ = models.text(tmp_path)
    release.kiln("compile", model, "-o", tmp_path / "model.tar")
    ids = np.array([[3, 14, 15, 92, 65]])
    states = models.reference(model, {"input_ids": ids, "attention_mask": np.ones_like(ids)})
    models.check(release.embed(tmp_path / "model.tar", ids[0]), pooled(states))


PROGRAM = """
#include <stdio.h>
#include "first.h"
#include "second.h"
int main(void) {
  KilnModel *a, *b;
  if (KilnModelLoadLinked(&kiln_model_first, NULL, &a) || KilnModelLoadLinked(&kiln_model_second, NULL, &b)) return 1;
  return printf("%s %s", KilnModelEntry(a, 0)->outputs[0]->name, KilnModelEntry(b, 0)->outputs[0]->name) < 0;
}
"""


def test_cmake_links_models_into_a_program(release, tmp_path) -> None:
    vision, _ = models.vision(tmp_path)
    onnx.save(onnx.load(vision), vision, save_as_external_data=True, location="vision.onnx.data")
    models.text(tmp_path)
    (tmp_path / "main.c").write_text(PROGRAM)
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(app C)
        find_package(Kiln 0.1 REQUIRED)
        kiln_add_model(first vision.onnx TARGET x86-64-v2,x86-64-v3)
        kiln_add_model(second text.onnx TARGET x86-64 OPTIONS --input-shapes "input_ids:[1,n] attention_mask:[1,n]")
        add_executable(app main.c)
        target_link_libraries(app PRIVATE first second)
    """)
    assert call(release.build(tmp_path, tmp_path / "build") / "app") == "scores states"

    program, data = tmp_path / "build/app", tmp_path / "vision.onnx.data"
    before = program.read_bytes()
    (np.fromfile(data, "f") * 2).tofile(data)
    release.build(tmp_path, tmp_path / "build")
    assert program.read_bytes() != before


def test_pkg_config_is_enough_for_strict_c(release, tmp_path) -> None:
    for name, make in [("first", models.vision), ("second", models.text)]:
        release.kiln("compile", make(tmp_path)[0], "-o", tmp_path / f"{name}.a")
    (tmp_path / "main.c").write_text(PROGRAM)
    flags = call(
        (TOOLS / "pkg-config").resolve(),
        "--cflags",
        "--libs",
        "kiln",
        PKG_CONFIG_PATH=f"{release.root}/lib/pkgconfig",
        PATH=SYSTEM_PATH,
    )
    sources = [tmp_path / name for name in ["main.c", "first.a", "second.a"]]
    strict = ["-std=c11", "-pedantic", "-Wall", "-Werror", "-Wl,--fatal-warnings"]
    call(system_compiler("gcc"), *strict, *sources, *shlex.split(flags), "-o", tmp_path / "app", PATH=SYSTEM_PATH)
    assert call(tmp_path / "app", LD_LIBRARY_PATH=f"{release.root}/lib") == "scores states"


def test_static_libraries_of_one_name_stay_apart(release, tmp_path) -> None:
    program = (
        '#include <stdio.h>\nconst char *a(void), *b(void);\nint main(void) { return printf("%s %s", a(), b()) < 0; }'
    )
    (tmp_path / "main.c").write_text(program)
    for name, make in [("a", models.vision), ("b", models.text)]:
        (tmp_path / name).mkdir()
        release.kiln("compile", make(tmp_path)[0], "-o", tmp_path / name / "model.a")
        (tmp_path / name / "user.c").write_text(f"""#include "model.h"
            const char* {name}(void) {{
              KilnModel* model;
              if (KilnModelLoadLinked(&kiln_model_model, NULL, &model)) return KilnLastError();
              return KilnModelEntry(model, 0)->outputs[0]->name;
            }}""")
    files = [tmp_path / file for file in ["main.c", "a/user.c", "b/user.c", "a/model.a", "b/model.a"]]
    runtime = [f"-I{release.root}/include", release.root / "lib/libkiln_runtime.a", "-ldl", "-lpthread"]
    call(system_compiler("gcc"), *files, *runtime, "-o", tmp_path / "app", PATH=SYSTEM_PATH)
    assert call(tmp_path / "app") == "scores states"
