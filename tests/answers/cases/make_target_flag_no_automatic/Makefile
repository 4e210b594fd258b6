FFLAGS = -O2
PSYBUILD_SOURCE_ROOT := src
include $(shell psybuild rules make)
model: $(PSYBUILD_OBJECTS)
	$(FC) $(FFLAGS) $(PSYBUILD_LINK_FLAGS) -o $@ $^
build/objects/lib.o: FFLAGS += -fno-automatic
