import shutil

import pytest
from selenium import webdriver

from report import troubled
from report.driving import MODEL, ZOO, build, compile_with_remarks
from support import ROOT, need, run, write


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A project with a transformed file and the zoo, built and compiled in build/. Tests must not change it."""
    directory = tmp_path_factory.mktemp("my model")
    write(directory, {"src/zoo.f90": ZOO, "site/site.yaml": "transmute: {include: [physics]}\n"})
    compile_with_remarks(build(directory, MODEL), "gfortran", "-O3 -fopenmp", "-c", "../src/zoo.f90")
    return directory


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The example, built by Make in build/."""
    directory = shutil.copytree(ROOT / "example-app", tmp_path_factory.mktemp("example") / "app")
    run(need("make"), f"FC={need('gfortran')}", "FFLAGS=-g", "PSYBUILD_REMARKS=1", cwd=directory)
    return directory


@pytest.fixture(scope="session")
def troubled_model(tmp_path_factory):
    """A project with one of each thing that a report must not hide, built in build/. Tests must not change it."""
    directory = tmp_path_factory.mktemp("troubled")
    build(directory, troubled.TREE, "--fflags=-fopenmp", flags="")
    return directory


@pytest.fixture(scope="session")
def chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    for word in ("--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1400,1000"):
        options.add_argument(word)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")  # the pages must work offline
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(need("chromedriver"))) as driver:
        yield driver
