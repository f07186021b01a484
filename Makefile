PG_CONFIG ?= pg_config

# These targets install what is missing first, which may be PGXS itself.
SCRIPTED = test lint demo bench

ifneq ($(filter $(SCRIPTED),$(MAKECMDGOALS)),)

export PG_CONFIG
.PHONY: $(SCRIPTED)
test:
	@scripts/test $(ARGS)
lint:
	@scripts/lint
demo:
	@examples/demo/run $(if $(REPO),"$(REPO)")
bench:
	@bench/run $(ARGS)

else

MODULE_big = asof_fdw
# CMakeLists.txt takes the core's sources from the same folders.
SOURCES = $(wildcard src/core/*/*.cpp src/pg/*.cpp src/pg/*/*.cpp)
OBJS = $(SOURCES:.cpp=.o)
MODULEDIR = extension
DATA = control/asof_fdw.control
DATA_built = control/asof_fdw--0.1.sql
EXTRA_CLEAN = $(OBJS:.o=.d) build

REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=asof_fdw

PG_CPPFLAGS = -Isrc -isystem $(includedir_server) -isystem $(includedir)
PG_CXXFLAGS = -std=c++20 -MMD -MP -fvisibility-inlines-hidden -fno-semantic-interposition \
	-fno-plt -Wextra -Wshadow $(if $(WERROR),-Werror)
SHLIB_LINK = -lstdc++ -llz4 -lroaring -L$(libdir) -lpq -Wl,-Bsymbolic
SHLIB_LINK += -lcurl -lpugixml -lcrypto -lz

# The JIT cannot inline code that throws, so its bitcode would only slow the build.
override with_llvm = no
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
-include $(OBJS:.o=.d)

$(DATA_built): $(sort $(wildcard control/parts/*.sql))
	cat $^ >$@

endif
