#pragma once

#include "core/segment/row.h"
#include "pg/types/key_codec.h"
#include "pg/types/scalar_codec.h"
#include "pg/types/value_codec.h"

namespace asof::pg {

class TableIndex;

struct ValueColumn {
  AttrNumber attnum;
  ValueCodec codec;
};

// A history table's columns and options, checked. It points into no PostgreSQL cache or memory
// context that it does not own, and stays right until the table's next relcache invalidation.
struct Definition {
  std::vector<AttrNumber> key_columns;  // in column order
  AttrNumber checkpoint_column = InvalidAttrNumber;
  // These are InvalidAttrNumber where the table has no such role.
  AttrNumber version_column = InvalidAttrNumber;
  AttrNumber tombstone_column = InvalidAttrNumber;
  AttrNumber tombstone_if_null_column = InvalidAttrNumber;
  AttrNumber restored_column = InvalidAttrNumber;
  AttrNumber valid_column = InvalidAttrNumber;
  // The newest of the columns that an overlay filled when they were added, if there is one.
  AttrNumber overlaid_column = InvalidAttrNumber;

  KeyCodec key;
  ScalarCodec checkpoint;
  ScalarCodec version;  // meaningless without a version column

  // What is stored in cells, matching layout.columns: the columns without a role, the tombstone
  // and restored columns, and the key columns that are lossy.
  std::vector<ValueColumn> values;
  Layout layout;

  // Unlike the rest, these two may change while the table is locked for reading or writing.
  std::vector<std::shared_ptr<const TableIndex>> indexes;
  std::string index_list;  // the option that they come from

  bool replace_duplicates = false;
  int64_t retain = 0;  // see retain.h
};

bool is_history_table(Oid relid);

// Throws for a table whose roles are incomplete.
Definition read_definition(Relation table);

}  // namespace asof::pg
