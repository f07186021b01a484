// A libpq connection whose waits can be cancelled.
#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <span>

#include "core/replication/job.h"
#include "pg/boundary/boundary.h"

namespace asof::pg {

using Clock = std::chrono::steady_clock;

// Sleeps for the time, or until the latch is set.
void doze(std::chrono::milliseconds time);

// The settings under which the source writes values, and this server reads them back the same.
inline constexpr std::pair<const char*, const char*> kValueSettings[] = {
    {"array_nulls", "on"},       {"bytea_output", "hex"},       {"DateStyle", "ISO, MDY"},
    {"extra_float_digits", "3"}, {"IntervalStyle", "postgres"}, {"lc_monetary", "C"},
    {"search_path", ""},         {"TimeZone", "UTC"},           {"xmloption", "content"}};

class Unreachable : public SqlError {
 public:
  static constexpr const char* kHint = "Check the connection string, and the source's pg_hba.conf.";

  explicit Unreachable(const std::string& cause)
      : SqlError(SqlError(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION,
                          "could not connect to the source: " + cause)
                     .hint(kHint)) {}
};

// All that connecting needs from the catalogs, which cannot be read between transactions.
struct Login {
  std::string conninfo;
  bool is_superuser = false;
};

// For the current user. `text` is a connection string, or names a foreign server: then it stands
// for that server's options and the user's mapping.
Login login_for(const std::string& text);

class Result {
 public:
  explicit Result(PGresult* result) : result_(result, PQclear) {}

  const PGresult* get() const { return result_.get(); }
  int rows() const { return PQntuples(get()); }
  bool is_null(int row, int column) const { return PQgetisnull(get(), row, column) != 0; }
  // NULL gives "", false and 0.
  std::string text(int row, int column) const;
  bool flag(int row, int column) const { return text(row, column) == "t"; }
  int64_t number(int row, int column) const;
  Lsn lsn(int row, int column) const;

 private:
  std::unique_ptr<PGresult, void (*)(PGresult*)> result_;
};

class Connection {
 public:
  enum class Kind : uint8_t { kPlain, kReplication };

  // Applies postgres_fdw's rules for passwords. No error shows the connection string.
  Connection(const Login& login, Kind kind);

  // A replication connection takes no arguments. The result is the last statement's.
  Result query(const std::string& sql, const std::vector<std::string>& arguments = {});
  void prepare(const char* name, const std::string& sql);
  Result execute(const char* name, const std::vector<std::string>& arguments);
  int server_version() const { return PQserverVersion(connection_.get()); }

  // Once a query has begun a copy: the next message, which lasts until the next call. It is empty
  // if none has arrived yet, and there is none if the copy has ended.
  std::optional<std::span<char>> receive();
  // A failure shows in the next receive().
  void send(std::span<const char> message);
  // Waits for input, the latch or the time, and says whether it was input.
  bool await_input(std::chrono::milliseconds time) { return await(kReadable, time); }

 private:
  enum Readiness : uint8_t { kReadable, kWritable };

  void establish(Clock::time_point deadline);
  void pin_settings(Kind kind);
  bool await(Readiness readiness, std::chrono::milliseconds time);
  Result finish(int was_sent);
  SqlError lost() const;

  std::unique_ptr<PGconn, void (*)(PGconn*)> connection_{nullptr, PQfinish};
  std::unique_ptr<char, void (*)(void*)> message_{nullptr, PQfreemem};
};

}  // namespace asof::pg
