import pytest

from fronts.driving import Build, edit, example


@pytest.fixture(scope="session")
def unoptimised(tmp_path_factory):
    """The example's checksums with no script and no OpenMP: as it stands, and with its header edited."""
    source = example(tmp_path_factory.mktemp("unoptimised") / "app")
    (source / "optimisation/none").mkdir()
    (source / "optimisation/none/site.yaml").write_text("psykal: {api: lfric}\n")
    build = Build("make", source)
    build.configure("none")
    build.make()
    assert "threads   1" in build.output("drizzle")
    first = build.checksum()
    edit(source / "src/physics/saturation.h", "0.0102", "0.0103")
    build.make()
    assert build.checksum() != first
    return first, build.checksum()
