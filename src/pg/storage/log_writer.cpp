#include "pg/storage/log_writer.h"

#include "core/history/log_record.h"
#include "pg/storage/log_reader.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_authid_d.h"
#include "storage/lmgr.h"
#include "utils/fmgrprotos.h"
}

namespace asof::pg {

// By setval(), because nextval() would change what lastval() tells the user's session.
int64_t draw_number(const Table& table) {
  // Logical replication copies a table's storage without its sequence.
  const int64_t at_least = table.last_read ? table.last_read->next_sequence : 1;
  return call([&] {
    Oid user = InvalidOid;
    int security = 0;
    GetUserIdAndSecContext(&user, &security);
    SetUserIdAndSecContext(BOOTSTRAP_SUPERUSERID, security | SECURITY_LOCAL_USERID_CHANGE);

    const Datum sequence = ObjectIdGetDatum(table.backing.sequence);
    LOCAL_FCINFO(last, 1);
    InitFunctionCallInfoData(*last, nullptr, 1, InvalidOid, nullptr, nullptr);
    last->args[0] = {sequence, false};
    const int64_t previous = DatumGetInt64(pg_sequence_last_value(last));
    const int64_t number = std::max(last->isnull ? 1 : previous + 1, at_least);
    DirectFunctionCall2(setval_oid, sequence, Int64GetDatum(number));

    SetUserIdAndSecContext(user, security);
    return number;
  });
}

void LogWriter::prepare() {
  log_.heap();
  log_.index();
  call([&] {
    LockRelationOid(table_.backing.sequence, RowExclusiveLock);
    GetCurrentTransactionId();
  });
}

void LogWriter::add_record(int64_t id, Bytes record, CommandId command) {
  forget_cached_logs();
  for (int32_t page = 0; !record.empty(); ++page) {
    const Bytes part = record.substr(0, kPageCapacity);
    log_.insert({id, page, part}, command);
    record.remove_prefix(part.size());
  }
}

void LogWriter::add_write(Descriptor& segment, CommandId command, int64_t replaces_from) {
  segment.last_write = draw_number(table_);
  if (segment.first_write == 0) {
    segment.first_write = segment.last_write;
  }
  add_record(segment.last_write, encode_write(segment, replaces_from), command);
}

void LogWriter::add_rewind(int64_t checkpoint) {
  add_record(draw_number(table_), encode_rewind(checkpoint),
             call([] { return GetCurrentCommandId(true); }));
}

void LogWriter::add_manifest(const LoadedManifest& manifest) {
  std::vector<std::string> descriptors;
  descriptors.reserve(manifest.segments.size());
  Manifest stored{manifest.open, {}, manifest.rewinds};
  for (const auto& [segment, cut] : manifest.segments) {
    stored.segments.push_back({descriptors.emplace_back(segment->descriptor().encode()), cut});
  }
  add_record(-manifest.generation, encode_manifest(stored, manifest.nonce),
             call([] { return GetCurrentCommandId(true); }));
}

int64_t LogWriter::remove_write(int64_t sequence) {
  forget_cached_logs();
  return log_.remove(sequence);
}

}  // namespace asof::pg
