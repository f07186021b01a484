// The scan that an UPDATE or DELETE takes its rows from. It passes each row's number on as its
// ctid.
#pragma once

#include "pg/boundary/boundary.h"

extern "C" {
#include "nodes/pathnodes.h"
#include "storage/itemptr.h"
}

namespace asof::pg {

inline void set_row_number(ItemPointerData& tid, int64_t number) {
  BlockIdSet(&tid.ip_blkid, static_cast<BlockNumber>(number >> 16));
  tid.ip_posid = static_cast<OffsetNumber>(number);
}

inline int64_t row_number_of(const ItemPointerData& tid) {
  return int64_t{BlockIdGetBlockNumber(&tid.ip_blkid)} << 16 | tid.ip_posid;
}

bool is_change_target(const PlannerInfo* root, const RelOptInfo* rel);

// Whether the executor works on the whole row before the wrapper has it. If not, the scan reads
// only the columns that the statement names, and the rest are read for the rows that it changes.
bool executor_needs_whole_row(Relation table);

// Takes the whole row out of `columns` unless it is needed. Refuses a statement that names ctid.
Bitmapset* columns_for_change(PlannerInfo* root, const RelOptInfo* rel, Relation table,
                              Bitmapset* columns);

}  // namespace asof::pg
