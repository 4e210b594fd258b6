PSYBUILD_SITE ?= workstation
PSYBUILD_SOURCE_ROOT := src
include $(shell psybuild rules make)

$(PSYBUILD_BUILD_DIR)/drizzle: $(PSYBUILD_OBJECTS)
	$(FC) $(FFLAGS) $(PSYBUILD_LINK_FLAGS) -o $@ $^

adjoint_tests := $(PSYBUILD_TEST_OBJECTS:.o=)
$(adjoint_tests): %: %.o $(filter-out %/drizzle.o,$(PSYBUILD_OBJECTS))
	$(FC) $(FFLAGS) $(PSYBUILD_LINK_FLAGS) -o $@ $^

.PHONY: test clean
test: $(PSYBUILD_BUILD_DIR)/drizzle $(adjoint_tests)
	$<
	for program in $(adjoint_tests); do psybuild adjoint-test $$program || exit 1; done

clean:
	rm -rf $(PSYBUILD_BUILD_DIR)
