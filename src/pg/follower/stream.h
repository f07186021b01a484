// The replication protocol: a slot's stream of pgoutput messages, and our reports back.
#pragma once

#include "pg/follower/connection.h"
#include "pg/jobs/job_table.h"

namespace asof::pg {

class Stream {
 public:
  struct Message {
    std::span<char> change;  // pgoutput's message, until the next call; empty for a keepalive
    Lsn wal_end = 0;
    bool wants_reply = false;
  };

  // Starts at the job's acked_lsn. A process has one stream at a time.
  Stream(const Login& login, const Job& job);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  // Empty if nothing has arrived yet.
  std::optional<Message> next();
  bool await_input(std::chrono::milliseconds time) { return connection_.await_input(time); }

  // Lets the source forget what lies before `durable`.
  void acknowledge(Lsn durable);
  void report();

 private:
  Connection connection_;
  Lsn acked_;
};

// For every long loop. It is cheap, lets a cancel in, and now and then shows the stream's source
// that we are alive, and others how far we are.
void pulse();

// Waits for its user to let go. A slot that does not exist is no error.
void drop_slot(const Login& login, const std::string& slot);
// A valid name that starts with `stem`, as far as it can, and that no other slot has.
std::string new_slot_name(const std::string& stem);

}  // namespace asof::pg
