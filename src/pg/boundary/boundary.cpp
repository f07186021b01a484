#include "pg/boundary/boundary.h"

#include <new>

#include "core/base/error.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace asof::pg {
namespace {

// An error that PostgreSQL raised inside call(), on its way to enter().
struct RaisedError : std::exception {
  explicit RaisedError(ErrorData* raised) : data(raised) {}
  const char* what() const noexcept override { return data->message; }

  ErrorData* data;
};

// What enter() caught. It is static because the frame that reports it ends in a longjmp.
ErrorData* raised_error = nullptr;
std::optional<SqlError> thrown_error;  // with raised_error null too: out of memory
Oid blamed_table = InvalidOid;

SqlError translate(const Error& error) {
  switch (error.kind()) {
    case Error::Kind::kCorrupt:
      return SqlError(ERRCODE_DATA_CORRUPTED, "history table storage is damaged")
          .detail(std::string("Found that ") + error.what() + ".")
          .hint("Run asof.verify on the table to list the damage, and restore it from a backup.");
    case Error::Kind::kNewerFormat:
      return SqlError(ERRCODE_FEATURE_NOT_SUPPORTED, error.what())
          .hint("Install the release of asof_fdw that wrote the table, or a later one.");
    case Error::Kind::kLayoutChanged:
      return SqlError(ERRCODE_DATATYPE_MISMATCH, error.what())
          .hint("Give the columns the types and roles that they had when the rows were written.");
    case Error::Kind::kLimit:
      break;
  }
  return SqlError(ERRCODE_PROGRAM_LIMIT_EXCEEDED, error.what())
      .hint("The limits are listed in the asof_fdw reference.");
}

}  // namespace

struct Report {
  [[noreturn]] static void raise(const SqlError& error, Oid blamed) {
    const char* table = OidIsValid(error.relid_) ? get_rel_name(error.relid_) : nullptr;
    const char* schema = table ? get_namespace_name(get_rel_namespace(error.relid_)) : nullptr;
    const char* context = OidIsValid(blamed) ? get_rel_name(blamed) : nullptr;
    ereport(ERROR, errcode(error.sqlstate_), errmsg_internal("%s", error.what()),
            error.detail_.empty() ? 0 : errdetail_internal("%s", error.detail_.c_str()),
            error.hint_.empty() ? 0 : errhint("%s", error.hint_.c_str()),
            context ? errcontext("history table \"%s\"", context) : 0,
            schema ? err_generic_string(PG_DIAG_SCHEMA_NAME, schema) : 0,
            table ? err_generic_string(PG_DIAG_TABLE_NAME, table) : 0);
  }
};

void TableContext::blame(Oid relid) noexcept { blamed_table = relid; }

namespace internal {

void call_guarded(void (*function)(void*), void* argument) {
  MemoryContext context = CurrentMemoryContext;
  ErrorData* volatile raised = nullptr;
  PG_TRY();
  { function(argument); }
  PG_CATCH();
  {
    MemoryContextSwitchTo(context);
    raised = CopyErrorData();
    FlushErrorState();
  }
  PG_END_TRY();
  if (raised != nullptr) {
    throw RaisedError(raised);
  }
}

void capture_current_exception() noexcept {
  const Oid blamed = std::exchange(blamed_table, InvalidOid);
  raised_error = nullptr;
  thrown_error.reset();
  try {
    try {
      throw;
    } catch (const RaisedError& error) {
      raised_error = error.data;
    } catch (SqlError& error) {
      thrown_error = std::move(error);
    } catch (const Error& error) {
      thrown_error = translate(error);
      blamed_table = blamed;
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      thrown_error = SqlError(ERRCODE_INTERNAL_ERROR, error.what());
    }
  } catch (...) {
    thrown_error.reset();
  }
}

void report_captured_exception() {
  if (raised_error != nullptr) {
    ReThrowError(raised_error);
  }
  if (thrown_error) {
    Report::raise(*thrown_error, std::exchange(blamed_table, InvalidOid));
  }
  ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

}  // namespace internal
}  // namespace asof::pg
