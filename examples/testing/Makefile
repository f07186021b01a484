# An application's tests of its own history tables: `make installcheck`.
REGRESS = prices
REGRESS_OPTS = --load-extension=asof_fdw

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)
