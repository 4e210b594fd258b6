"""psybuild's own wheel, and the example as a Python package that is built with it."""

import os
import re
import shutil
import sys

import pytest

from fronts.driving import QUIET, Build, edit, example, shell
from fronts.projects import filler, one_library
from support import BIN, ROOT, need, psybuild, run, snippets

BACKENDS = ["scikit-build-core", "meson-python"]
CALL = "import drizzle; forecast = drizzle.run(); print(forecast.checksum, forecast.threads)"
FETCHED = ROOT / ".venv/wheels"
PIP = [sys.executable, "-m", "pip"]


def commit(directory):
    git = [need("git"), "-C", directory, "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    run(*git, "init", "-q")
    run(*git, "add", "-A")
    run(*git, "-c", "commit.gpgsign=false", "commit", "-qm", "Work")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What a clone would hold, with uncommitted work too."""
    directory = tmp_path_factory.mktemp("repository")
    for name in ("plugin", "rules", "site-configs"):
        shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, directory)
    commit(directory)
    return directory


@pytest.fixture(scope="module")
def outside(repository, tmp_path_factory):
    """An environment with no psybuild, in which pip finds its wheel and those that `make setup` fetched."""
    if not FETCHED.is_dir():
        need("the directory of wheels that `make setup` fetches")
    wheels = tmp_path_factory.mktemp("wheels")
    run(sys.executable, "-m", "build", "--no-isolation", "-o", wheels, repository)  # by way of its sdist
    next(wheels.glob("*.tar.gz")).unlink()
    path = [each for each in os.environ["PATH"].split(os.pathsep) if not shutil.which("psybuild", path=each)]
    pip = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": f"{wheels.as_uri()} {FETCHED.as_uri()}", "PIP_NO_CACHE_DIR": "1"}
    # Compiling all of SymPy for each new environment would take longer than the builds, so only what is imported is.
    bytecode = {"PIP_COMPILE": "0", "PYTHONDONTWRITEBYTECODE": ""}
    return QUIET | pip | bytecode | {"PATH": os.pathsep.join(path), "PYTHONPATH": ""}


def clean_environment(directory, outside, *requirements):
    run(sys.executable, "-m", "venv", "--without-pip", directory)
    run(*PIP, "--python", directory / "bin/python", "install", *requirements, env=outside)
    return directory / "bin"


def package(backend, directory):
    source = example(directory)
    if backend == "meson-python":
        need("patchelf")
        shutil.copy(source / "pyproject.meson.toml", source / "pyproject.toml")
    commit(source)
    return source


def sdist(source, **options):
    return run(sys.executable, "-m", "build", "--no-isolation", "--sdist", source, **options)


def test_psybuild_works_from_a_git_url(repository, outside, tmp_path):
    programs = clean_environment(tmp_path / "env", outside, f"git+file://{repository}")
    env = outside | {"PATH": f"{programs}{os.pathsep}{outside['PATH']}"}
    source = one_library(tmp_path / "app", {"fill.f90": filler("fill", 42)})
    script = """
        psybuild-psyclone --version
        test -f "$(psybuild rules make)" -a -f "$(psybuild rules meson)"
        psybuild init --site new
        echo 'extends: passthrough' > optimisation/new/site.yaml
        cmake -B build -DPSYBUILD_SITE=new
        cmake --build build
        build/show
        psybuild report build --format html -o pages
        psybuild rules cmake
    """
    output = shell(script, source, **env)
    assert "\n42\n" in output and f"{tmp_path}/env/lib" in output and (source / "pages/index.html").exists()


@pytest.mark.parametrize("backend", BACKENDS)
def test_from_sdist_to_an_optimised_wheel(backend, outside, tmp_path, unoptimised):
    source, index = package(backend, tmp_path / "app"), BACKENDS.index(backend)
    assert snippets("wheels.md", "toml")[index] in (source / "pyproject.toml").read_text()
    sdist(source)
    shutil.move(source / "dist", tmp_path)
    shutil.rmtree(source)
    pip = f'pip() {{ "{sys.executable}" -m pip "$@"; }}\n'
    shell(pip + snippets("wheels.md", "sh")[index], tmp_path, **outside)

    programs = clean_environment(tmp_path / "env", outside, *(tmp_path / "wheels").iterdir())
    checksum, threads = run(programs / "python", "-c", CALL, env=outside).stdout.split()
    assert (float(checksum), threads) == (unoptimised[0], "2")
    assert not (programs / "psybuild").exists()

    report = shell(snippets("wheels.md", "sh")[2], tmp_path)
    assert "rain_mod.F90:" in report and "do j = 1, ny" in report and "incomplete" not in report
    assert "cluster" in (tmp_path / "records/model/psybuild.json").read_text()
    psybuild("diff", tmp_path / "records", tmp_path / "records")


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_site_that_the_sdist_lacks_is_a_clear_error(backend, tmp_path):
    source = package(backend, tmp_path / "app")
    shutil.copytree(source / "optimisation/cluster", source / "optimisation/private")
    if backend == "meson-python":
        refused = sdist(source, status=1)
        assert "would lack optimisation/private/site.yaml" in refused.stdout + refused.stderr
        edit(source / "meson.build", "meson.add_dist_script", "# ")
    edit(source / ".gitignore", "/dist/", "/dist/\n/optimisation/private/")
    commit(source)
    sdist(source)
    run("tar", "-xf", source / "dist/drizzle-1.0.tar.gz", "-C", tmp_path)
    build = Build("meson" if backend == "meson-python" else "ninja", tmp_path / "drizzle-1.0")
    said = " ".join(build.configure("private", status=1).split())
    assert "there is no site" in said and "unpacked sdist" in said


@pytest.mark.parametrize("backend", BACKENDS)
def test_an_editable_install_follows_edits_and_has_remarks(backend, tmp_path, unoptimised):
    source = package(backend, tmp_path / "app")
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    python = tmp_path / "env/bin/python"
    # It sees what is installed here, and installs into itself.
    packages = next(tmp_path.glob("env/lib/*/site-packages"))
    (packages / "tools.pth").write_text(
        f"import site; site.addsitedir('{next(BIN.parent.glob('lib/*/site-packages'))}')"
    )
    install = f'pip() {{ "{python}" -m pip "$@"; }}\n' + snippets("wheels.md", "sh")[3].strip()
    install += " " + re.search(rf"\| {backend} \| `(.*)`", (ROOT / "docs/wheels.md").read_text())[1]
    shell(install, source, PIP_NO_INDEX="1")

    def checksum():
        return float(run(python, "-c", CALL, env=QUIET).stdout.split()[-2])

    assert checksum() == unoptimised[0]
    assert re.search("radiation_mod.F90:.*; vectorised", psybuild("report", source / "build").stdout)
    edit(source / "src/physics/saturation.h", "0.0102", "0.0103")
    if backend == "scikit-build-core":
        shell(install, source, PIP_NO_INDEX="1")
    assert checksum() == unoptimised[1]
