"""A stand-in for a vendor's compiler, which cannot be installed here. gfortran does the work.

It knows the vendor's spelling of each option, and refuses any other, and an option that has lost its value.
It prints the vendor's banner, defines its macro, and writes remarks in its layout, in the place where it would.
"""

import os
import re
import subprocess
import sys
from itertools import pairwise

_INTEL = {
    "valued": "-module -fp-model -assume -convert -align -warn -check -stand -qopenmp-threadprivate -diag-error",
    "optional": {"-extend-source": "72|80|132", "-gen-interfaces": "nosource"},
    "others": r"-(O\d|g|v|x[Hh]ost|traceback|ftrapuv|fpe0|ftz|no-fma|march=.+|fp-speculation=.+|qoverride-limits|fPIC"
    r"|finline-.+|Winline|fast-transcendentals|(module|fp-model|assume|convert|align|warn|check|stand) .+"
    r"|qopt-report=\d|qopenmp-threadprivate .+|gen-interfaces.*|gen-dep.*|diag-error .+)",
    "means": {
        "-[qf]openmp": "-fopenmp",
        "-P": "-E",
        "-fpp": "-cpp",
        "-nofpp": "-nocpp",
        "-free|-FR": "-ffree-form",
        "-fixed|-FI": "-ffixed-form",
        r"-(?:extend-source )?(72|80|132)": r"-ffixed-line-length-\1",
        "-extend-source": "-ffixed-line-length-132",
        "-module (.+)": r"-J\1",
    },
}
_PGI_FORMS = {
    "-Mfree(form)?": "-ffree-form",
    "-Mfixed|-Mnofreeform": "-ffixed-form",
    "-Mextend": "-ffixed-line-length-132",
    "-Mpreprocess": "-cpp",
    "-module (.+)": r"-J\1",
}
_CLASSIC = {
    "valued": "-module",
    "others": r"-(O\w+|g|fpic|mcpu=.+|march=.+|-offload-arch=.+)",
    "means": {**_PGI_FORMS, "(-fopenmp|-cpp|-ffree-form|-ffixed-form)": r"\1"},
}
VENDORS = {
    "ifx": {
        **_INTEL,
        "banner": "ifx (IFORT) 2022.1.0 20220316",
        "macros": ["__INTEL_LLVM_COMPILER=20220100"],
        "others": _INTEL["others"] + "|-fopenmp-targets=spir64",
    },
    "ifort": {**_INTEL, "banner": "ifort (IFORT) 2021.10.0 20230609", "macros": ["__INTEL_COMPILER=2021"]},
    "ftn": {
        "banner": "Cray Fortran : Version 17.0.1  Tue Mar 05, 2024  09:15:00",
        "macros": ["_CRAYFTN", "_RELEASE_MAJOR=17", "_RELEASE_MINOR=0"],
        "valued": "-N -M -m -h -f -R -J -p -G -K -e -d",
        "others": r"-(O\d|v|G \d|m \d|M E?\d+(,E?\d+)*|R [a-z]+|K trap=fp|e [mfnv]|p .+|Wl,.*|-as-needed"
        r"|target-accel=\w+|h (flex_mp=\w+|ipa\d|fp\d|scalar\d|vector\d|aggress|contiguous|byteswapio|(no)?acc"
        r"|acc_model=\w+|list=\w+))",
        "means": {
            "-h omp|-f openmp": "-fopenmp",
            "-e [TZ]": "-cpp",
            "-d [TZ]": "-nocpp",
            "-f (free|fixed)": r"-f\1-form",
            "-N (72|80|132|255|1023)": r"-ffixed-line-length-\1",
            "-J (.+)": r"-J\1",
            "-e P": "-E",
        },
    },
    "nvfortran": {
        "banner": "\nnvfortran 24.5-1 64-bit target on x86-64 Linux -tp znver3\nNVIDIA Compilers and Tools",
        "macros": ["__NVCOMPILER", "__NVCOMPILER_MAJOR__=24", "__NVCOMPILER_MINOR__=5"],
        "valued": "-module",
        "others": r"-(O\d|v|g|gopt|fpic|fast|traceback|gpu=.+|ta=.+|acc(=\w+)?|Kieee|Ktrap=fp|Minfo(=\w+)?"
        r"|Minform=\w+|fPIC"
        r"|M(bounds|chkptr|chkstk|byteswapio|daz|frame|recursive|stack_arrays|save))",
        "means": {**_PGI_FORMS, "-mp(=.+)?": "-fopenmp"},
    },
    "nagfor": {
        "banner": "NAG Fortran Compiler Release 7.2(Shin-Urayasu) Build 7203",
        "valued": "-mdir",
        "others": r"-(O\d|g)",
        "means": {
            "-openmp": "-fopenmp",
            "-fpp": "-cpp",
            "-F": "-E",
            "-(free|fixed)": r"-f\1-form",
            "-mdir (.+)": r"-J\1",
        }
        | {"-132": "-ffixed-line-length-132"},
    },
    "aocc": {**_CLASSIC, "banner": "AMD clang version 16.0.3 (CLANG: AOCC_4.2.0-Build#89 2023_12_13)"},
    "armflang": {
        **_CLASSIC,
        "banner": "Arm C/C++/Fortran Compiler version 23.10 (build number 32) (based on LLVM 17.0.0)",
    },
    "amdflang": {**_CLASSIC, "banner": "AMD flang-new version 18.0.0git"},
}


def install(directory, name):
    """Give the path of a stand-in."""
    path = directory / name
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "{__file__}" {name} "$@"\n')
    path.chmod(0o755)
    return str(path)


def options(name, words):
    """Each with a blank before its value."""
    vendor, words = VENDORS[name], list(words)
    valued = [*vendor["valued"].split(), "-o", "-I", "-D"]
    while words:
        word = words.pop(0)
        if word in valued and not words:
            sys.exit(f"{name}: error: {word} needs a value")
        if word in valued or (words and re.fullmatch(vendor.get("optional", {}).get(word, "(?!)"), words[0])):
            word = f"{word} {words.pop(0)}"
        elif word[:2] in valued and word != "-openmp":
            word = f"{word[:2]} {word[2:]}"
        yield from ([word[:3] + letter for letter in word[3:]] if word.startswith(("-e ", "-d ")) else [word])


def translated(name, option):
    vendor = VENDORS[name]
    if option.startswith(("-U", "-Wl,-")):
        return [option]
    if option.startswith(("-o ", "-I ", "-D ")):
        return option.split(" ", 1)
    if option == "-c" or (option == "-E" and name != "nagfor") or os.path.isfile(option):
        is_free = name == "ftn" and option.lower().endswith(".ftn")
        return ["-ffree-form"] * is_free + [option]
    for pattern, meaning in vendor["means"].items():
        if found := re.fullmatch(pattern, option):
            return [found.expand(meaning)]
    if not re.fullmatch(vendor["others"], option):
        sys.exit(f"{name}: error: unknown option or file: {option}")
    return []


def loops(source):
    """The file and line of each innermost loop, and whether it is a recurrence."""
    file, number = source, 0
    with open(source) as stream:
        lines = stream.read().splitlines()
    for line, following in pairwise(lines):
        number += 1
        if marker := re.match(r'# (\d+) "(.*)"', line):
            file, number = marker[2], int(marker[1]) - 1
        elif re.match(r"\s*do ", line) and not re.match(r"\s*do ", following):
            yield file, number, "i-1" in following.replace(" ", "")


def write_remarks(name, given, source, target):
    found = list(loops(source))
    if "-qopt-report=3" in given:
        said = (
            "#15300: LOOP WAS VECTORIZED",
            "#15344: loop was not vectorized: vector dependence prevents vectorization",
        )
        blocks = (f"LOOP BEGIN at {file} ({n}, 5)\n    remark {said[no]}\nLOOP END\n" for file, n, no in found)
        with open(os.path.splitext(target)[0] + ".optrpt", "w") as report:
            report.write("Global optimization report for : sums_mp_work_\n\n" + "\n".join(blocks))
    if "-h list=m" in given:
        said = ("vectorized", 'not vectorized because a recurrence was found on "x" at line {}')
        with open(os.path.splitext(os.path.basename(source))[0] + ".lst", "w") as listing:
            listing.write(f"Cray Fortran : Version 17.0.1\nSource : {source}\n\n")
            for file, n, no in found:
                listing.write(f"ftn-{6204 + 50 * no} ftn: VECTOR WORK, File = {file}, Line = {n}\n")
                listing.write(f"  A loop starting at line {n} was {said[no].format(n + 1)}.\n\n")
    if "-Minfo=all" in given:
        said = ("Generated vector simd code for the loop", "Loop not vectorized: data dependency")
        print("NVFORTRAN-W-0001-A warning for the user", file=sys.stderr)
        print("work:", *(f"{n:7}, {said[no]}" for _, n, no in found), sep="\n", file=sys.stderr)


def main(name, *words):
    vendor = VENDORS[name]
    if "-V" in words or ("--version" in words and name != "nagfor"):
        return print(vendor["banner"], file=sys.stderr if name in ("ftn", "nagfor") else sys.stdout)
    if words == ("--help",):
        return print("OVERVIEW: clang LLVM compiler" if vendor["means"] is _CLASSIC["means"] else "usage")
    given = list(options(name, words))
    command = ["gfortran", *(word for option in given for word in translated(name, option))]
    command += ["-U__GFORTRAN__", "-U__GNUC__", *(f"-D{macro}" for macro in vendor.get("macros", ()))]
    if "-E" in command and "-o" in command:  # gfortran only prints
        at = command.index("-o")
        with open(command[at + 1], "w") as output:
            return subprocess.run([*command[:at], *command[at + 2 :], "-cpp"], stdout=output).returncode
    status = subprocess.run(command + ["-cpp"] * ("-E" in command)).returncode
    if status == 0 and "-c" in given and "-o" in command:
        write_remarks(name, given, next(filter(os.path.isfile, given)), command[command.index("-o") + 1])
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
