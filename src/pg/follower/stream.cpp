#include "pg/follower/stream.h"

#include "pg/jobs/activity.h"
#include "pg/workers/database.h"

extern "C" {
#include "common/pg_prng.h"
#include "utils/timestamp.h"
}

namespace asof::pg {
namespace {

constexpr std::chrono::milliseconds kPulseInterval{250};
constexpr unsigned kCallsPerClockReading = 32;
constexpr size_t kDataHeaderSize = 25;  // 'w', two positions and a time
constexpr size_t kKeepaliveSize = 18;   // 'k', a position, a time and a flag

Stream* current_stream = nullptr;

// The replication commands know no escapes but doubled quotes.
std::string in_quotes(const std::string& text, char quote) {
  std::string result(1, quote);
  for (const char byte : text) {
    result.append(byte == quote ? 2 : 1, byte);
  }
  return result + quote;
}

}  // namespace

Stream::Stream(const Login& login, const Job& job)
    : connection_(login, Connection::Kind::kReplication), acked_(job.positions.acked) {
  connection_.query("START_REPLICATION SLOT " + in_quotes(job.slot, '"') + " LOGICAL " +
                    lsn_text(acked_) + " (proto_version '1', messages 'true', publication_names " +
                    in_quotes(in_quotes(job.publication, '"'), '\'') + ")");
  current_stream = this;
}

Stream::~Stream() { current_stream = nullptr; }

std::optional<Stream::Message> Stream::next() {
  const std::optional<std::span<char>> received = connection_.receive();
  if (!received) {
    throw SqlError(ERRCODE_CONNECTION_FAILURE, "the source has ended the stream");
  }
  const std::span<char> data = *received;
  if (data.empty()) {
    return std::nullopt;
  }
  if (data[0] == 'w' && data.size() > kDataHeaderSize) {
    return Message{.change = data.subspan(kDataHeaderSize)};
  }
  if (data[0] == 'k' && data.size() == kKeepaliveSize) {
    return Message{{}, __builtin_bswap64(load<Lsn>(&data[1])), data.back() != 0};
  }
  throw SqlError(ERRCODE_PROTOCOL_VIOLATION, "the source sent an unknown kind of message");
}

void Stream::acknowledge(Lsn durable) {
  if (durable > acked_) {
    acked_ = durable;
    report();
  }
}

void Stream::report() {
  std::string message = "r";
  // As written, flushed and applied.
  for (const uint64_t field : {acked_, acked_, acked_, static_cast<Lsn>(GetCurrentTimestamp())}) {
    append(message, __builtin_bswap64(field));
  }
  message.push_back('\0');
  connection_.send(message);
}

void pulse() {
  static unsigned calls = 0;
  static Clock::time_point next;
  check_for_interrupts();
  if (++calls % kCallsPerClockReading != 0 || Clock::now() < next) {
    return;
  }
  next = Clock::now() + kPulseInterval;
  leave_if_database_wanted();
  publish_activity();
  if (current_stream != nullptr) {
    current_stream->report();
  }
}

void drop_slot(const Login& login, const std::string& slot) {
  Connection connection(login, Connection::Kind::kReplication);
  if (connection.query("SELECT FROM pg_replication_slots WHERE slot_name = " + sql_literal(slot))
          .rows() > 0) {
    connection.query("DROP_REPLICATION_SLOT " + in_quotes(slot, '"') + " WAIT");
  }
}

std::string new_slot_name(const std::string& stem) {
  constexpr size_t kMaxStemSize = 40;
  std::string name = "asof_" + stem.substr(0, kMaxStemSize);
  for (char& byte : name) {
    byte = static_cast<char>(pg_ascii_tolower(byte));
    byte = (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') ? byte : '_';
  }
  return name + call([] {
           return psprintf("_%08x%04x", pg_prng_uint32(&pg_global_prng_state),
                           pg_prng_uint32(&pg_global_prng_state) >> 16);
         });
}

}  // namespace asof::pg
