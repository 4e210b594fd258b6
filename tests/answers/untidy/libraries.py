"""Libraries that psybuild never sees, and that do their worst."""

from answers.untidy.model import Unit

NAMES = """module names_lib
  implicit none
  integer :: size = 2, lbound = 1, kind = 3
  real(8), private :: seed = 0.3d0
contains
  real(8) function gamma(x)
    real(8), intent(in) :: x
    seed = 3.7d0*seed*(1 - seed)
    gamma = 0.5d0*seed + 0.3d0*x
  end function
  pure real(8) function smoothed(x)
    real(8), intent(in) :: x
    real(8) :: w(9000)
    integer :: k
    do k = 1, 8
      w(k*1000) = x/k
    end do
    smoothed = w(1000*(1 + mod(int(abs(x)*90), 8)))
  end function
end module
"""
HISTORY = """module history_lib
  implicit none
  real(8), pointer, private :: kept(:, :)
contains
  subroutine history_add(field)
    real(8), target :: field(:, :)
    kept => field
  end subroutine
  subroutine history_write()
    write (6, *) kept(3, 4), kept(7, 2)
    kept(2, :) = kept(5, :)/2
  end subroutine
end module
"""
COUPLER = """#include <fenv.h>
#include <xmmintrin.h>
static double *kept, last;
static int count;
void couple_field_(double *field, int *n) { kept = field, count = *n; }
void couple_(void) { for (int i = 0; i < count - 5; i += 3) kept[i] = (kept[i] + kept[i + 5]) / 2; }
void damp_(double *field, int *n) { for (int i = 1; i < *n; i += 2) field[i] = (field[i] + field[i - 1]) / 2; }
double lagged_(double *x) { return last = (last + *x) / 2; }
void call_back_(void (*routine)(void)) { routine(); }
void flush_to_zero_(int *on) { _MM_SET_FLUSH_ZERO_MODE(*on ? _MM_FLUSH_ZERO_ON : _MM_FLUSH_ZERO_OFF); }
void round_up_(int *on) { fesetround(*on ? FE_UPWARD : FE_TONEAREST); }
"""


def need_c(model, feature):
    model.note(feature)
    model.verbatim["coupler.c"] = COUPLER


def function(scope, argument):
    model = scope.model
    if not model.settings.libraries:
        return None
    if model.odds(0.25):
        need_c(model, "C function with state")
        scope.unit.declare("real(8), external :: lagged")
        return f"lagged({argument})"
    # gfortran takes no pure procedure under this flag.
    model.verbatim["names.f90"] = NAMES.replace("pure ", "") if "-fno-automatic" in model.settings.flags else NAMES
    scope.unit.use("names_lib")
    feature, text = model.pick(
        [
            ("library exports gamma", f"gamma({argument})"),
            ("library has static scratch", f"smoothed({argument})"),
            ("library exports size", f"{argument}/size"),
        ]
    )
    model.note(feature)
    return text


def kept_field(scope, keeper, registering, needs_target=True):
    """The global field whose address the keeper was given at the start, if it may be changed from here."""
    model = scope.model
    if keeper not in model.kept:
        fixed = model.pinned if not needs_target else [each for each in model.pinned if each in model.targets]
        free = [each for each in fixed if each.storage not in scope.hidden]
        if not free:
            return None
        model.kept[keeper] = model.pick(free)
        model.set_up += registering(model.kept[keeper])
    field = model.kept[keeper]
    return None if field.storage in scope.hidden else field


def _c_keeps_address(scope):
    if kept_field(scope, "C", lambda field: [f"call couple_field({field.name}, nx*ny)"]):
        need_c(scope.model, "C keeps an address")
        return ["call couple()"]
    return None


def _fortran_keeps_pointer(scope):
    model = scope.model
    if not kept_field(scope, "history", lambda field: [f"call history_add({field.name})"]):
        return None
    model.note("Fortran keeps a pointer")
    model.verbatim["history.f90"] = HISTORY
    model.main.use("history_lib")
    scope.unit.use("history_lib")
    return ["call history_write()"]


def _fftw(scope):
    model = scope.model

    def planning(field):
        model.state.append("integer(8) :: plan")
        hartley, estimate_unaligned = 2, 66
        columns = f"{field.buffer('2')}, {field.buffer('4')}"
        return [f"call dfftw_plan_r2r_1d(plan, 8, {columns}, {hartley}, {estimate_unaligned})"]

    # A current gfortran has its own linker, which does not see the system's libraries.
    if model.settings.under.endswith("current") or not kept_field(scope, "FFTW", planning, needs_target=False):
        return None
    model.note("FFTW plan")
    scope.unit.use("state, only: plan")
    return ["call dfftw_execute(plan)"]


def _c_changes_argument(scope):
    need_c(scope.model, "C changes an argument")
    target = scope.target()
    return [f"call damp({target.at('1', '3')}, nx)"] if target.sequence else None


def _c_calls_back(scope):
    model, fields = scope.model, scope.free_globals()
    if not fields or model.budget <= 0:
        return None
    model.budget -= 1
    need_c(model, "callback from C")
    unit = Unit(model.fresh("hook"), model.pick(["external", "fixed"]))
    if model.allows(2003) and model.odds(0.5):
        model.callback(scope, unit, fields, " bind(c)")
        model.verbatim[f"{unit.name}.c"] = (
            f"void {unit.name}(void);\nvoid run_{unit.name}_(void) {{ {unit.name}(); }}\n"
        )
        return [f"call run_{unit.name}()"]
    model.callback(scope, unit, fields, "")
    scope.unit.declare(f"external {unit.name}")
    return [f"call call_back({unit.name})"]


def _mode(scope):
    model = scope.model
    if model.budget <= 0 or "floating-point mode" in model.features:
        return None
    model.budget -= 1
    model.note("floating-point mode")
    if model.allows(2003) and model.odds(0.3):
        scope.unit.use("ieee_arithmetic")
        on, off = (f"call ieee_set_rounding_mode(ieee_{mode})" for mode in ("down", "nearest"))
    else:
        need_c(model, "floating-point mode")
        name = model.pick(["flush_to_zero", "round_up"])
        on, off = f"call {name}(1)", f"call {name}(0)"
    return [on, *model.block(scope.inner(), 1), off]


CALLS = {_c_keeps_address: 2, _fortran_keeps_pointer: 2, _fftw: 1, _c_changes_argument: 1, _c_calls_back: 2, _mode: 2}


def call(scope):
    return scope.model.weighted(CALLS)(scope) if scope.model.settings.libraries else None
