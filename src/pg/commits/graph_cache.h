// Each session's commit graphs.
//
// A commit's parents never change, so a graph stays true for any snapshot that still has all its
// commits. It is dropped when the index's stamps show that a commit was forgotten, when the
// snapshot is older than one that loaded commits, and when a rollback takes a commit that it holds.
#pragma once

#include "core/base/bytes.h"
#include "pg/rows/row_table.h"

namespace asof::pg {

// Throws CommitCycle.
std::vector<std::string> find_merge_bases(RowTable& index, Bytes a, Bytes b);

void install_graph_cache();

}  // namespace asof::pg
