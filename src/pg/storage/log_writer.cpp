#include "pg/storage/log_writer.h"

#include "pg/storage/heap_page_store.h"
#include "pg/storage/locks.h"
#include "pg/storage/log_reader.h"

extern "C" {
#include "access/xact.h"
}

namespace asof::pg {

CommandId writing_command() {
  return call([] { return GetCurrentCommandId(true); });
}

void next_command() {
  writing_command();
  call([] { CommandCounterIncrement(); });
}

void LogWriter::prepare() {
  log_.heap();
  log_.index();
  call([] { GetCurrentTransactionId(); });
}

void LogWriter::add_record(int64_t id, Bytes record, CommandId command) {
  forget_cached_logs();
  for (int32_t page = 0; !record.empty(); ++page) {
    const Bytes part = record.substr(0, kPageCapacity);
    log_.insert({id, page, part}, command);
    record.remove_prefix(part.size());
  }
}

template <class Encode>
DrawnSequence LogWriter::append(const Footprint& footprint, CommandId command, Encode encode) {
  prepare();
  const TableLock lock = TableLock::appending(table_.relid);
  lock.acquire();
  const DrawnSequence drawn = draw_sequence(table_, footprint);
  add_record(drawn.number, encode(drawn.number), command);
  lock.release();
  return drawn;
}

DrawnSequence LogWriter::add_write(Descriptor& segment, const Footprint& footprint,
                                   CommandId command, int64_t replaces_from) {
  return append(footprint, command, [&](int64_t sequence) {
    segment.last_write = sequence;
    segment.first_write = segment.first_write == 0 ? sequence : segment.first_write;
    return encode_write(segment, replaces_from);
  });
}

void LogWriter::add_change(NewChange change, CommandId command, int64_t replaces_from) {
  append(Footprint::large(), command, [&](int64_t sequence) {
    std::vector<std::string> descriptors;
    for (Descriptor& overlay : change.overlays) {
      if (overlay.last_write == 0) {
        overlay.first_write = overlay.last_write = sequence;
      }
      descriptors.push_back(overlay.encode());
    }
    return encode_change({change.trimming, change.cut, {descriptors.begin(), descriptors.end()}},
                         random_nonce(), replaces_from);
  });
}

void LogWriter::add_manifest(int64_t generation, Bytes record) {
  add_record(-generation, record, writing_command());
}

std::string encode_manifest(const LoadedManifest& manifest) {
  Arena descriptors;
  Manifest stored{manifest.open, {}, {}, manifest.trimming};
  for (const auto& [segment, cut] : manifest.segments) {
    stored.segments.push_back({descriptors.copy(segment->descriptor().encode()), cut});
  }
  for (const std::shared_ptr<Segment>& overlay : manifest.overlays) {
    stored.overlays.push_back(descriptors.copy(overlay->descriptor().encode()));
  }
  return encode_manifest(stored, manifest.nonce);
}

int64_t LogWriter::remove_record(const LogState::Entry& entry) {
  forget_cached_logs();
  if (!entry.is_one_row || !entry.segment) {
    return log_.remove(entry.sequence);
  }
  log_.remove(entry.tid);
  return entry.segment->descriptor().bytes() - entry.segment->descriptor().page_bytes;
}

int64_t LogWriter::remove_manifest(int64_t generation) {
  forget_cached_logs();
  return log_.remove(-generation);
}

}  // namespace asof::pg
