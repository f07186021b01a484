// Keeps history tables in the shape of their sources, without ever losing a stored value.
#pragma once

#include "pg/follower/history.h"

namespace asof::pg {

// Makes an empty history table, and adds it to the job's.
FollowedTable& create_history_table(History& history, const TableShape& source);
// Drops the trigger that keeps other writers out.
void release_history_table(Oid table);

// Whether the history table exists, and its key is the source's, as it may be after reshape().
bool can_hold(const FollowedTable& table, const TableShape& source);
// Ends every key, renames the table out of the way, and removes it from the job's.
void retire(History& history, FollowedTable& table);

// For a source table that is another than the one followed so far: pairs their columns by name.
void renumber(FollowedTable& table, const TableShape& source);

enum class Leeway : uint8_t {
  kNone,       // a type that changed and did not just widen stops the job
  kRecopying,  // such a column is set aside under another name, since a copy follows
};

// Gives the table these columns, which it has at some moment up to the shape `ahead`. Live rows get
// a new version if an added column has a default. A dropped column stays, and is NULL from now on.
void reshape(History& history, FollowedTable& table, std::vector<SourceColumn> columns,
             const TableShape& ahead, Leeway leeway);

// reshape() to the source's columns, and takes over the rest of its shape and its name.
void adopt(History& history, FollowedTable& table, const TableShape& source, Leeway leeway);

// Tells GraphQL servers of the source's foreign keys between the followed tables, and indexes them.
void relate_tables(History& history);

// Writes a tombstone for every live key.
void end_all_keys(History& history, const FollowedTable& table);

SqlError key_changed(const TableShape& table);

// A query for the live rows, with a result column for each of the shape's.
std::string live_rows_sql(History& history, const FollowedTable& table, bool keys_only);

}  // namespace asof::pg
