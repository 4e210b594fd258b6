"""Models with a clock of their own, so that no test depends on the machine's speed."""

from support import BIN, psybuild, run, write

# The probes read this clock. Work moves it: by more where memory is crossed, and by noise that changes with each run.
CLOCK = """
#include <stdlib.h>
#include <time.h>
static double now = 1e9;
static int last;
static double noise = 1, drift, crossing;
static double setting(char *name, double usual) { return getenv(name) ? atof(getenv(name)) : usual; }
int clock_gettime(clockid_t which, struct timespec *time) {
  static int started;
  if (!started++) srand48(setting("SEED", 0)), drift = setting("DRIFT", 0), crossing = setting("CROSSING", 5);
  if (getenv("SEED")) noise = 1 + drand48() / 2;
  time->tv_sec = now / 1e9, time->tv_nsec = (long)now % 1000000000;
  return 0;
}
int work(int column) {
  now += noise * (1 + drift / 10) * (column == last ? 1 : crossing);
  last = column;
  return 0;
}
"""
WORK = """module clock
interface
pure integer function work(column) bind(c)
integer, value :: column
end function
end interface
end module
"""
WORK_IS_PURE = "- {at: routines, hints: [{assume_pure: work}]}\n"
BUILD = f"'{BIN}/psybuild' build --source src --site ./site --out out -j 1"


class Clocked:
    def __init__(self, directory, tree):
        self.directory = directory
        site = {"site/site.yaml": "extends: cpu-openmp", "site/transmute/global.yaml": "- include: cpu-openmp\n"}
        tree = {"clock.c": CLOCK, "src/clock.f90": WORK} | site | tree
        write(directory, tree | {name: tree[name] + WORK_IS_PURE for name in tree if name.startswith("site/transmute")})
        run("gcc", "-c", "clock.c", cwd=directory)
        self.build = f"{BUILD} && gfortran -fopenmp out/clock.f90 out/model.f* out/main.f90 clock.o -o model"

    def psybuild(self, command, *options, run="./model", **keywords):
        words = [command, "--build", self.build, "--run", run, "--state", "state", *options]
        done = psybuild(*words, cwd=self.directory, **keywords)
        return done.stdout + done.stderr

    def text(self, name):
        return (self.directory / name).read_text()
