// The SQL functions on bitmaps and overlays.
#include "core/overlay/overlay.h"
#include "pg/functions/result_rows.h"
#include "pg/overlay/datums.h"
#include "pg/overlay/parsed_argument.h"

namespace asof::pg {
namespace {

class OverlayList {
 public:
  explicit OverlayList(Datum array) : overlays_(OverlayArray(array).parse()) {}

  std::span<const Overlay> overlays() const { return overlays_; }

  const FieldResolver& resolver(FieldId field) {
    if (resolver_ && resolver_->field() == field) {
      return *resolver_;
    }
    return resolver_.emplace(overlays_, field, check_for_interrupts);
  }

 private:
  std::vector<Overlay> overlays_;
  std::optional<FieldResolver> resolver_;
};

const Bitmap& bitmap_argument(FunctionCallInfo fcinfo) {
  return ParsedArgument<Bitmap>::get(fcinfo, read_bitmap);
}

OverlayList& overlays_argument(FunctionCallInfo fcinfo) {
  return ParsedArgument<OverlayList>::get(fcinfo, [](Datum array) { return OverlayList(array); });
}

}  // namespace

ASOF_SQL_FUNCTION(asof_bitmap) {
  return bitmap_datum(Bitmap::of(read_offsets(PG_GETARG_DATUM(0)), check_for_interrupts));
}

ASOF_SQL_FUNCTION(asof_bitmap_values) { return offsets_datum(bitmap_argument(fcinfo)); }

ASOF_SQL_FUNCTION(asof_overlay_rank) {
  const uint32_t offset = checked_offset(PG_GETARG_INT64(1));
  if (const std::optional<uint32_t> rank = bitmap_argument(fcinfo).rank(offset)) {
    PG_RETURN_INT64(*rank);
  }
  PG_RETURN_NULL();
}

ASOF_SQL_FUNCTION(asof_overlay_resolve) {
  const FieldResolver& resolver = overlays_argument(fcinfo).resolver(PG_GETARG_INT32(1));
  const std::vector<uint32_t> offsets = read_offsets(PG_GETARG_DATUM(2));
  ResultRows rows(fcinfo);
  for (const uint32_t offset : offsets) {
    check_for_interrupts();
    if (const std::optional<FieldResolver::Winner> winner = resolver.resolve(offset)) {
      rows.add(
          {Int64GetDatum(offset), Int32GetDatum(winner->place + 1), Int64GetDatum(winner->rank)});
    } else {
      rows.add({Int64GetDatum(offset), std::nullopt, std::nullopt});
    }
  }
  return 0;
}

ASOF_SQL_FUNCTION(asof_sort_overlays) {
  const std::span<const Overlay> overlays = overlays_argument(fcinfo).overlays();
  const OverlayArray array(PG_GETARG_DATUM(0));
  std::vector<Datum> sorted;
  for (const size_t place : newest_last(overlays, check_for_interrupts)) {
    sorted.push_back(array.element(place));
  }
  return array.array_of(std::move(sorted));
}

ASOF_SQL_FUNCTION(asof_verify_overlays) {
  const std::span<const Overlay> overlays = overlays_argument(fcinfo).overlays();
  if (const std::optional<size_t> place = first_out_of_order(overlays)) {
    const auto describe = [&](size_t i) {
      return "overlay " + std::to_string(i + 1) + " (committed_version " +
             std::to_string(overlays[i].committed_version()) + ")";
    };
    throw SqlError(
        ERRCODE_INVALID_PARAMETER_VALUE,
        "overlays are out of order: " + describe(*place) + " is before " + describe(*place + 1))
        .hint("Put the newest last, as asof.sort_overlays does.");
  }
  PG_RETURN_VOID();
}

ASOF_SQL_FUNCTION(asof_tombstone_overlay_fields) {
  const std::span<const Overlay> overlays = overlays_argument(fcinfo).overlays();
  const FieldSet obsolete = read_field_set(PG_GETARG_DATUM(1));
  const OverlayArray array(PG_GETARG_DATUM(0));
  std::vector<Datum> kept;
  for (size_t place = 0; place < overlays.size(); ++place) {
    Overlay overlay = overlays[place];
    overlay.tombstone(obsolete, check_for_interrupts);
    if (overlay.has_live_field()) {
      kept.push_back(array.element_with_fields(place, overlay.fields()));
    }
  }
  return array.array_of(std::move(kept));
}

}  // namespace asof::pg
