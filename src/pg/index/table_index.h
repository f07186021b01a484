// A table's option `indexes` lists its secondary indexes by their columns' ids, as in "4 5,7".
#pragma once

#include "core/index/secondary_index.h"
#include "pg/schema/columns.h"
#include "pg/schema/definition.h"

namespace asof::pg {

constexpr size_t kMaxIndexes = 64;

using ColumnIds = std::vector<uint32_t>;

// Empty if the text is not such a list.
std::optional<std::vector<ColumnIds>> parse_index_list(std::string_view text);
std::string format_index_list(const std::vector<ColumnIds>& indexes);

// Throws unless the column can be in an index.
void require_indexable(Oid relid, const Column& column);
// The same for each column that is in one.
void check_indexed_columns(Oid relid, const std::vector<Column>& columns);

// Whether an index on the named columns could be made, and would find rows by them as neither the
// key nor another index does.
bool is_index_wanted(Oid relid, const std::vector<std::string>& names);

// An index's values are encoded as a key of its columns would be, up to the first NULL.
class TableIndex final : public SecondaryIndex {
 public:
  // Adds those that the option lists to `definition`, unless they have lost a column.
  static void read_all(Oid relid, const std::vector<Column>& columns, Definition& definition);

  TableIndex(const Definition& definition, const std::vector<Column>& columns);

  const ColumnIds& ids() const { return ids_; }
  const std::vector<AttrNumber>& attnums() const { return attnums_; }
  const KeyCodec& codec() const { return codec_; }
  // Its columns' names, as SQL would list them.
  std::string name(Oid relid) const;

  bool append_value(Bytes key, std::span<const Cell> cells, std::string& value) const override;

 private:
  struct Source {
    std::optional<size_t> key_part;  // or else the next cell
    ValueCodec codec;
  };

  ColumnIds ids_;
  std::vector<AttrNumber> attnums_;
  KeyCodec codec_;
  std::vector<Source> sources_;
  KeyCodec key_codec_;
  mutable std::vector<Datum> key_parts_;  // empty if none is indexed
  mutable Arena decoded_;
};

// Null if the table has no index on exactly these columns.
std::shared_ptr<const TableIndex> find_index(const Definition& definition,
                                             const std::vector<AttrNumber>& columns);
// The same, or else one made up. A plan may outlive its index for a moment, and is then only
// slower.
std::shared_ptr<const TableIndex> planned_index(Oid relid, const Definition& definition,
                                                const std::vector<AttrNumber>& columns);

}  // namespace asof::pg
