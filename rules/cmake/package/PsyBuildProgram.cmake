# Finds the psybuild command that these files were installed with, and gives what it prints for some arguments.
# The path is not cached: an isolated wheel build has a new environment each time.
function(_psybuild_ask result)
  set(program "${PSYBUILD_EXECUTABLE}")
  if(NOT program)
    set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
    # From <prefix>/share/cmake/PsyBuild, and from <prefix>/lib/python3.x/site-packages/psybuild/rules/cmake.
    string(REGEX REPLACE "/(share/cmake/PsyBuild|lib[^/]*/python[^/]*/[a-z]+-packages/.*)$" "" prefix "${here}")
    find_program(_psybuild_found psybuild PATHS "${prefix}/bin" NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
    find_program(_psybuild_found psybuild NO_CMAKE_FIND_ROOT_PATH)
    set(program "${_psybuild_found}")
    unset(_psybuild_found CACHE)
  endif()
  execute_process(COMMAND "${program}" ${ARGN} OUTPUT_VARIABLE output OUTPUT_STRIP_TRAILING_WHITESPACE)
  set_property(GLOBAL PROPERTY _psybuild_program "${program}")
  set(${result} "${output}" PARENT_SCOPE)
endfunction()
