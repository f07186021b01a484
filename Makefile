PG_CONFIG ?= pg_config

# These targets install what is missing first, which may be PGXS itself.
SCRIPTED = test stress lint demo bench fuzz deb dist

ifneq ($(filter $(SCRIPTED),$(MAKECMDGOALS)),)

export PG_CONFIG
.PHONY: $(SCRIPTED)
test:
	@scripts/test $(ARGS)
stress:
	@scripts/stress $(ARGS)
lint:
	@scripts/lint
demo:
	@examples/demo/run $(if $(REPO),"$(REPO)")
bench:
	@bench/run $(ARGS)
fuzz:
	@scripts/fuzz $(ARGS)
deb dist:
	@scripts/package $@

else

MODULE_big = asof_fdw
# CMakeLists.txt takes the core's sources from the same folders.
SOURCES := $(sort $(wildcard src/core/*/*.cpp src/pg/*.cpp src/pg/*/*.cpp))
FOLDERS := $(sort $(dir $(SOURCES)))

# Each installation of PostgreSQL has its own objects.
BUILD := build/pg$(shell $(PG_CONFIG) --version | grep -oE '[0-9]+' | head -n 1)
BUILD := $(BUILD)-$(firstword $(shell $(PG_CONFIG) | cksum))

# Each folder is compiled as one file, which is three times faster in all. UNITY=0 compiles each
# file alone.
UNITY ?= 1
ifeq ($(UNITY),1)
OBJS = $(FOLDERS:%=$(BUILD)/%folder.o)
else
OBJS = $(SOURCES:%.cpp=$(BUILD)/%.o)
endif

MODULEDIR = extension
DATA = control/asof_fdw.control
DATA_built = control/asof_fdw--0.1.sql
EXTRA_CLEAN = build

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=asof_fdw --encoding=UTF8 --no-locale

PG_CPPFLAGS = -Isrc -isystem $(includedir_server) -isystem $(includedir)
PG_CXXFLAGS = -std=c++20 -MMD -MP -fvisibility-inlines-hidden -fno-semantic-interposition \
	-fno-plt -Wextra -Wshadow $(if $(WERROR),-Werror)
# In a file the size of a folder, g++ would stop inlining even the smallest accessors.
PG_CXXFLAGS += --param=inline-unit-growth=300 $(EXTRA_CXXFLAGS)
SHLIB_LINK = -lstdc++ -llz4 -lroaring -L$(libdir) -lpq -Wl,-Bsymbolic
SHLIB_LINK += -lcurl -lpugixml -lcrypto -lz

# The JIT cannot inline code that throws, so its bitcode would only slow the build.
override with_llvm = no
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
-include $(OBJS:.o=.d)

ifneq ($(shell grep "define HAVE_XLOCALE_H" $(includedir_server)/pg_config.h),)
override CPPFLAGS += -idirafter src/pg/versions/missing
endif

# A binary distribution, such as conda-forge's, names compilers that do not come with it. The
# system's may be older, and refuse some of their flags.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = gcc
CXX = g++
override CXXFLAGS := $(filter-out -fexcess-precision=%,$(CXXFLAGS))
override CFLAGS := $(filter-out -W%,$(CFLAGS))
endif

$(BUILD)/%.o: %.cpp
	@mkdir -p $(@D)
	$(COMPILE.cc) -o $@ $<

$(BUILD)/%/folder.o: $(BUILD)/%/folder.cpp
	$(COMPILE.cc) -o $@ $<

# $(call write_if_changed,FORMAT,WORDS) leaves a target's time alone unless its text changes.
write_if_changed = mkdir -p $(@D) && printf $(1) $(2) | { cmp -s - $@ || printf $(1) $(2) >$@; }

.PHONY: always
.PRECIOUS: $(BUILD)/%/folder.cpp
$(BUILD)/%/folder.cpp: always
	@$(call write_if_changed,'#include "%s"\n',$(sort $(wildcard $*/*.cpp)))

# There is one library for every installation, so it is linked again when its objects are others.
$(shlib): build/linked_objects
build/linked_objects: always
	@$(call write_if_changed,'%s\n',$(OBJS))

$(DATA_built): $(sort $(wildcard control/parts/*.sql))
	cat $^ >$@

endif
