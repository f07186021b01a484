// The rival of asof.overlay_rank: CRoaring's own rank inside an otherwise empty SQL function.
// clang-format off
#include <postgres.h>
#include <fmgr.h>
// clang-format on
#include <roaring/roaring.h>
#if PG_VERSION_NUM >= 160000
#include <varatt.h>
#endif

PG_MODULE_MAGIC;

// Trusts that the bitmap is a sound constant that holds the offset, and never frees it.
PG_FUNCTION_INFO_V1(bare_rank);
Datum bare_rank(PG_FUNCTION_ARGS) {
  if (fcinfo->flinfo->fn_extra == NULL) {
    fcinfo->flinfo->fn_extra = roaring_bitmap_portable_deserialize(VARDATA(PG_GETARG_BYTEA_P(0)));
  }
  PG_RETURN_INT64(roaring_bitmap_rank(fcinfo->flinfo->fn_extra, PG_GETARG_INT64(1)) - 1);
}
