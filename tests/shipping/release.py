"""The release, unpacked and used with an empty environment."""

import pathlib
import shutil
import subprocess
import tarfile

import numpy as np

ARCHIVE = pathlib.Path("tools/release/kiln.tar.gz").absolute()
TOOLS = pathlib.Path("external/app_tools/bin").absolute()
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
MEAN, DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], "f")


def call(*command: object, **environment: str) -> str:
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def system_compiler(name: str) -> str:
    found = shutil.which(name, path=SYSTEM_PATH)
    assert found, f"this test builds with the system's {name}, as a user would; install it"
    return found


class Release:
    def __init__(self, folder: pathlib.Path) -> None:
        with tarfile.open(ARCHIVE) as archive:
            archive.extractall(folder / "somewhere else", filter="data")
        [self.root] = (folder / "somewhere else").iterdir()
        self.examples = self.build(self.root / "share/kiln/examples", folder / "examples")

    def kiln(self, *args: object) -> str:
        return call(self.root / "bin/kiln", *args)

    def build(self, source: pathlib.Path, folder: pathlib.Path) -> pathlib.Path:
        settings = {
            "CMAKE_PREFIX_PATH": self.root,
            "CMAKE_MAKE_PROGRAM": (TOOLS / "make").resolve(),
            "CMAKE_C_COMPILER": system_compiler("gcc"),
            "CMAKE_CXX_COMPILER": system_compiler("g++"),
            "CMAKE_C_FLAGS": "-Wall -Wextra -Werror",
            "CMAKE_CXX_FLAGS": "-Wall -Wextra -Werror",
        }
        cmake = (TOOLS / "cmake").resolve()
        call(
            cmake,
            "-S",
            source,
            "-B",
            folder,
            *(f"-D{key}={value}" for key, value in settings.items()),
            PATH=SYSTEM_PATH,
        )
        call(cmake, "--build", folder, PATH=SYSTEM_PATH)
        return folder

    def classify(self, artifact: pathlib.Path, pixels: np.ndarray, labels: list[str]) -> list[str]:
        image, names = artifact.with_name("image.ppm"), artifact.with_name("labels.txt")
        image.write_bytes(b"P6\n# a comment\n%d %d\n255\n" % (pixels.shape[1], pixels.shape[0]) + pixels.tobytes())
        names.write_text("".join(label + "\n" for label in labels))
        return [
            line.split(maxsplit=1)[1] for line in call(self.examples / "classify", artifact, image, names).splitlines()
        ]

    def embed(self, artifact: pathlib.Path, ids: np.ndarray) -> np.ndarray:
        return np.array(call(self.examples / "embed", artifact, *ids).split(), "f")


def normalized(pixels: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(((pixels / np.float32(255) - MEAN) / DEVIATION).transpose(2, 0, 1)[None])


def pooled(states: np.ndarray) -> np.ndarray:
    total = states[0].sum(0)
    return total / np.linalg.norm(total)
