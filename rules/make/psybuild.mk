# Transforms a project's Fortran, and gives rules that compile it in module order. See docs/make.md.
#
# The step is the recipe of an included makefile, so it has finished before anything is compiled, whatever -j is,
# and make reads the rules again when they have changed.

ifneq ($(filter 3.%,$(MAKE_VERSION)),)
$(error psybuild.mk needs GNU make 4.0 or later)
endif

PSYBUILD ?= psybuild
PSYBUILD_SOURCE_ROOT ?= .
PSYBUILD_BUILD_DIR ?= build
PSYBUILD_IDLE_GOALS ?= clean distclean help
export PSYBUILD_SWITCHES
ifeq ($(origin FC),default)
FC := gfortran
endif

_psybuild_goal := $(.DEFAULT_GOAL)
_psybuild_private := $(PSYBUILD_BUILD_DIR)/psybuild/.psybuild
_psybuild_rules := $(_psybuild_private)/rules.mk
_psybuild_hash := \#
define _psybuild_newline


endef

_psybuild_on = $(filter-out 0 no off false NO OFF FALSE,$(1))
_psybuild_quoted = '$(subst ','\'',$(1))'
_psybuild_list = $(foreach source,$(PSYBUILD_SOURCES),$(source)$(_psybuild_newline))
# Those with a suffix: FFLAGS_DEBUG and the like are the makefile's own.
_psybuild_own = $(foreach name,$(filter FFLAGS_%,$(.VARIABLES)),\
  $(if $(suffix $(name)),$(name:FFLAGS_%=%) $($(name))$(_psybuild_newline)))
_psybuild_options = \
  --site=$(call _psybuild_quoted,$(or $(PSYBUILD_SITE),$(error set PSYBUILD_SITE to a site's name or directory))) \
  $(addprefix --source=,$(PSYBUILD_SOURCE_ROOT)) $(if $(call _psybuild_on,$(PSYBUILD_REMARKS)),--remarks) \
  $(if $(call _psybuild_on,$(PSYBUILD_LINE_MARKERS)),--line-markers) $(PSYBUILD_ARGS)

# A macro in a target-specific variable would reach the compiler, but not the preprocessing that came before it.
# Nor would the proofs know of a flag that makes locals static, initialises them or wakes directives.
_psybuild_storage := -fno-automatic -fmax-stack-var-size=% -finit-% -save -noauto% -auto-scalar \
  -zero -init% -Msave -Mnorecursive -ev -e0 -fopenmp% -fopenacc -qopenmp% -mp -mp=% -acc -acc=%
_psybuild_macros = $(filter -D% -U% $(if $(_psybuild_has_directives),$(_psybuild_storage)),$(CPPFLAGS) $(FFLAGS))
_psybuild_note = $(eval _psybuild_preprocessed_with := $$(CPPFLAGS) $$(FFLAGS))
_psybuild_unseen = $(filter-out $(_psybuild_preprocessed_with),$(_psybuild_macros))
_psybuild_compile = $(if $(_psybuild_unseen),$(error $@ alone has $(_psybuild_unseen); give that in FFLAGS_<source>))\
  $(PSYBUILD_LAUNCHER) $(FC) $(CPPFLAGS) $(FFLAGS) $(PSYBUILD_FLAGS) $(PSYBUILD_MODULE_FLAGS)

_psybuild_step = $(_psybuild_note)$(shell mkdir -p $(_psybuild_private))$(file >$(_psybuild_private)/sources,$(_psybuild_list))\
  $(file >$(_psybuild_private)/flags,$(_psybuild_own))\
  $(PSYBUILD) make $(PSYBUILD_BUILD_DIR) $(_psybuild_options) --files=$(_psybuild_private)/sources \
  --own-flags=$(_psybuild_private)/flags --fc $(FC) --flags $(CPPFLAGS) $(FFLAGS)

ifneq ($(filter-out $(PSYBUILD_IDLE_GOALS),$(or $(MAKECMDGOALS),default)),)
$(shell mkdir -p $(_psybuild_private) && { test -e $(_psybuild_rules) || : >$(_psybuild_rules); })
include $(_psybuild_rules)

.PHONY: _psybuild_always
$(_psybuild_rules): _psybuild_always $(PSYBUILD_SOURCES) $(PSYBUILD_DEPENDS)
	+@$(_psybuild_step) $(if $(MAKE_RESTARTS),>/dev/null)

# With -k, a failed step must still stop every compile.
$(_psybuild_generated) $(PSYBUILD_OBJECTS): | $(_psybuild_rules)

# In `make clean all`, the first goal deletes what the step has just written.
ifneq ($(filter $(PSYBUILD_IDLE_GOALS),$(MAKECMDGOALS)),)
.PHONY: _psybuild_again
$(_psybuild_generated) $(_psybuild_stamps): _psybuild_again ;
_psybuild_again: $(filter $(PSYBUILD_IDLE_GOALS),$(MAKECMDGOALS))
	+@$(_psybuild_step)
endif
endif

.DEFAULT_GOAL := $(_psybuild_goal)
