// The headers of a PostgreSQL that was built against glibc 2.25 or older, as conda-forge's is, ask
// for this file. Later releases of glibc declare the same things in <locale.h>.
#pragma once

#include <locale.h>  // NOLINT(modernize-deprecated-headers): included from C headers
