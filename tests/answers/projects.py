"""Building a case that has a CMake project or a Makefile of its own."""

import shutil

from answers.building import device_flags
from support import need, run


def is_project(case):
    return (case.folder / "CMakeLists.txt").exists() or (case.folder / "Makefile").exists()


def build(builder, target):
    """The directory that holds `model`, or None if the build stops in a way that the case allows."""
    case = builder.case
    place = shutil.copytree(case.folder, builder.work / "project")
    options = {"cwd": place, "env": {"FC": builder.driver, "PSYBUILD_JOBS": "1", **builder.environment}, "timeout": 300}
    if (place / "Makefile").exists():
        done = run("make", "model", f"PSYBUILD_SITE={target.site}", status=None, **options)
    else:
        flags, link = device_flags(target)
        settings = [
            f"-DPSYBUILD_SITE={target.site}",
            f"-DCMAKE_Fortran_FLAGS={' '.join([case.flags, *flags])}",
            f"-DCMAKE_Fortran_STANDARD_LIBRARIES={' '.join([*link, case.link])}",
        ]
        run(need("cmake"), "-G", "Ninja", "-B", "build", *settings, **options)
        place = place / "build"
        done = run(need("ninja"), "-j", 1, "-C", place, status=None, **options)
    said = done.stdout + done.stderr
    if done.returncode and case.refusal and case.refusal in said:
        return None
    assert done.returncode == 0, said
    return place
