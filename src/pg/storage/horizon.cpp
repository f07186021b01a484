#include "pg/storage/horizon.h"

#include "pg/schema/catalog.h"

namespace asof::pg {

SqlError below_horizon(const Table& table, int64_t horizon, int64_t checkpoint) {
  const ScalarCodec& codec = table.definition.checkpoint;
  // kLowest also stands for an argument that is below every value of the column's type.
  const std::string asked =
      checkpoint == kLowest ? "the checkpoint" : "checkpoint " + codec.text(checkpoint);
  return SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  asked + " is below the horizon " + codec.text(horizon) + " of history table " +
                      pg::quoted(relation_name(table.relid)))
      .detail("The history before the horizon has been pruned.")
      .table(table.relid);
}

}  // namespace asof::pg
