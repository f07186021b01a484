#include "pg/follower/connection.h"

#include <map>
#include <set>

#include "core/replication/passwords.h"
#include "pg/jobs/statements.h"
#include "pg/schema/options.h"
#include "pg/schema/servers.h"
#include "pg/workers/database.h"

extern "C" {
#include "mb/pg_wchar.h"
#include "storage/latch.h"
#include "utils/wait_event.h"
}

namespace asof::pg {
namespace {

using std::chrono::milliseconds;
using Parameters = std::map<std::string, std::string>;

constexpr milliseconds kLongWait{1000};
constexpr int kOldestVersion = 150000;

// The others would let a user borrow the server's own files and identity.
bool is_for_everyone(const std::string& option) {
  static const std::set<std::string_view> kOptions = {"application_name",
                                                      "channel_binding",
                                                      "connect_timeout",
                                                      "dbname",
                                                      "gssencmode",
                                                      "host",
                                                      "hostaddr",
                                                      "keepalives",
                                                      "keepalives_count",
                                                      "keepalives_idle",
                                                      "keepalives_interval",
                                                      "options",
                                                      "password",
                                                      "port",
                                                      "require_auth",
                                                      "ssl_max_protocol_version",
                                                      "ssl_min_protocol_version",
                                                      "sslmode",
                                                      "sslnegotiation",
                                                      "sslrootcert",
                                                      "sslsni",
                                                      "target_session_attrs",
                                                      "tcp_user_timeout",
                                                      "user"};
  return kOptions.contains(option);
}

// A wrong separator, or an unescaped @ or / in a URI, leaves a password in an option that errors
// quote.
bool holds_stray_password(const std::string& option, const std::string& value) {
  if (option == "port") {
    return value.find_first_not_of("0123456789, ") != std::string::npos;
  }
  const bool is_host_name = option == "host" && value.find('/') == std::string::npos;
  return (is_host_name && value.find('@', 1) != std::string::npos) ||
         (!option.ends_with("password") && !find_password(value).empty());
}

SqlError invalid_connection_string() {
  return SqlError(ERRCODE_SYNTAX_ERROR, "invalid connection string")
      .hint(
          "Write it as 'host=db1 dbname=shop user=reader password=...' or as a URI, or give the "
          "name of a foreign server.");
}

using LibpqOptions = std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)>;

Parameters parse(const std::string& conninfo) {
  const LibpqOptions options(PQconninfoParse(conninfo.c_str(), nullptr), PQconninfoFree);
  if (!options) {
    // libpq's own message would quote the string.
    throw invalid_connection_string();
  }
  Parameters parameters;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr && *option->val != '\0') {
      if (holds_stray_password(option->keyword, option->val)) {
        throw invalid_connection_string();
      }
      parameters[option->keyword] = option->val;
    }
  }
  return parameters;
}

SqlError password_required(const char* detail) {
  return SqlError(ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED, "password is required")
      .detail(detail)
      .hint(
          "Give a password in the connection string, and let the source's pg_hba.conf ask for it.");
}

void check_unprivileged(const Parameters& parameters) {
  for (const auto& [option, value] : parameters) {
    if (!is_for_everyone(option)) {
      throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE,
                     "only a superuser may set connection option " + pg::quoted(option))
          .hint("Leave it out, and connect with a password.");
    }
  }
  if (!parameters.contains("password")) {
    throw password_required("A role that is not a superuser must provide one.");
  }
}

std::vector<const char*> pointers_to(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers(texts.size());
  std::ranges::transform(texts, pointers.begin(), &std::string::c_str);
  return pointers;
}

// Before the session's encoding is set, a server may answer in any.
std::string readable(const char* message) {
  std::string text = message != nullptr ? message : "";
  text.erase(text.find_last_not_of('\n') + 1);
  if (!call([&] { return pg_verifymbstr(text.data(), static_cast<int>(text.size()), true); })) {
    std::ranges::replace_if(
        text, [](char byte) { return IS_HIGHBIT_SET(byte); }, '?');
  }
  return text;
}

}  // namespace

void doze(milliseconds time) {
  for (bool woken = false; !woken && time.count() > 0; time -= kLongWait) {
    leave_if_database_wanted();
    woken = call([&] {
      const int events = WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
                                   std::min(time, kLongWait).count(), PG_WAIT_EXTENSION);
      ResetLatch(MyLatch);
      CHECK_FOR_INTERRUPTS();
      return (events & WL_LATCH_SET) != 0;
    });
  }
}

Login login_for(const std::string& text) {
  const bool is_superuser = call(superuser);
  // A connection string comes first, or whoever may create a server could divert it.
  if (LibpqOptions(PQconninfoParse(text.c_str(), nullptr), PQconninfoFree) ||
      call([&] { return GetForeignServerByName(text.c_str(), true); }) == nullptr) {
    return {text, is_superuser};
  }
  const ForeignServer* server = usable_server(text);
  const Options options(call([&] {
    return list_concat_copy(GetUserMapping(GetUserId(), server->serverid)->options,
                            server->options);
  }));
  std::string conninfo;
  for (const auto& [name, value] : options) {
    std::string setting = name + "='";
    for (const char byte : value) {
      setting.append(byte == '\'' || byte == '\\' ? "\\" : "").push_back(byte);
    }
    setting += "' ";
    // The others are the wrapper's own.
    if (std::ranges::all_of(
            name, [](char byte) { return byte == '_' || (byte >= 'a' && byte <= 'z'); }) &&
        LibpqOptions(PQconninfoParse(setting.c_str(), nullptr), PQconninfoFree)) {
      conninfo += setting;
    }
  }
  if (conninfo.empty()) {
    throw invalid_connection_string();
  }
  return {conninfo, is_superuser};
}

std::string Result::text(int row, int column) const {
  const char* value = PQgetvalue(get(), row, column);
  if (value == nullptr) {
    throw SqlError(ERRCODE_PROTOCOL_VIOLATION, "the source gave an incomplete answer");
  }
  return value;
}

int64_t Result::number(int row, int column) const {
  return std::strtoll(text(row, column).c_str(), nullptr, 10);
}

Lsn Result::lsn(int row, int column) const {
  const std::string value = text(row, column);
  char* slash = nullptr;
  const Lsn high = std::strtoull(value.c_str(), &slash, 16);
  return *slash == '/' ? high << 32 | std::strtoull(slash + 1, nullptr, 16) : 0;
}

Connection::Connection(const Login& login, Kind kind) {
  Parameters parameters = parse(login.conninfo);
  if (!login.is_superuser) {
    check_unprivileged(parameters);
  }
  // A source that is busy decoding can be silent for long, so TCP must tell when it has gone.
  parameters.insert({{"connect_timeout", "30"},
                     {"fallback_application_name", "asof_fdw"},
                     {"keepalives_idle", "30"},
                     {"keepalives_interval", "10"},
                     {"keepalives_count", "3"},
                     {"tcp_user_timeout", "60000"}});
  parameters["client_encoding"] = GetDatabaseEncodingName();
  parameters["replication"] = kind == Kind::kReplication ? "database" : "false";

  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : parameters) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  connection_.reset(PQconnectStartParams(names.data(), values.data(), 0));
  PQsetNoticeProcessor(
      connection_.get(), [](void*, const char*) {}, nullptr);
  const std::chrono::seconds timeout(std::atoi(parameters["connect_timeout"].c_str()));
  establish(timeout.count() > 0 ? Clock::now() + timeout : Clock::time_point::max());

  if (!login.is_superuser && PQconnectionUsedPassword(connection_.get()) == 0) {
    throw password_required("The source did not ask for one, and the role is not a superuser.");
  }
  if (server_version() < kOldestVersion) {
    throw SqlError(ERRCODE_FEATURE_NOT_SUPPORTED, "the source is older than PostgreSQL 15")
        .hint("Upgrade the source.");
  }
  pin_settings(kind);
}

void Connection::establish(Clock::time_point deadline) {
  PGconn* connection = connection_.get();
  auto status =
      PQstatus(connection) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
  while (status != PGRES_POLLING_OK) {
    if (status == PGRES_POLLING_FAILED || Clock::now() > deadline) {
      throw Unreachable(status == PGRES_POLLING_FAILED ? readable(PQerrorMessage(connection))
                                                       : "timeout expired");
    }
    if (await(status == PGRES_POLLING_READING ? kReadable : kWritable, kLongWait)) {
      status = PQconnectPoll(connection);
    }
  }
}

void Connection::pin_settings(Kind kind) {
  std::vector<std::pair<const char*, const char*>> settings = {
      {"idle_in_transaction_session_timeout", "0"},
      {"idle_session_timeout", "0"},
      {"jit", "off"},
      {"lock_timeout", "0"},
      {"row_security", "off"},
      {"standard_conforming_strings", "on"},
      {"statement_timeout", "0"},
      {"tcp_keepalives_count", "3"},
      {"tcp_keepalives_idle", "30"},
      {"tcp_keepalives_interval", "10"}};
  settings.insert(settings.end(), std::begin(kValueSettings), std::end(kValueSettings));
  if (server_version() >= 170000) {
    settings.emplace_back("transaction_timeout", "0");
  }
  std::string sql = "SELECT " + joined(settings, [](const auto& setting) {
                      return "pg_catalog.set_config(" + sql_literal(setting.first) + ", " +
                             sql_literal(setting.second) + ", false)";
                    });
  if (kind == Kind::kReplication) {
    // No status can be sent during a wait for a lock, or a merge.
    sql +=
        "; SELECT set_config(name, '15min', false) FROM pg_settings"
        "  WHERE name = 'wal_sender_timeout' AND setting::int BETWEEN 1 AND 900000"
        "    AND source <> 'client'";
  }
  query(sql);
}

bool Connection::await(Readiness readiness, milliseconds time) {
  leave_if_database_wanted();
  const int wanted = readiness == kReadable ? WL_SOCKET_READABLE : WL_SOCKET_WRITEABLE;
  const int socket = PQsocket(connection_.get());
  if (socket == PGINVALID_SOCKET) {
    throw lost();
  }
  return call([&] {
    const int events =
        WaitLatchOrSocket(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH | wanted, socket,
                          time.count(), PG_WAIT_EXTENSION);
    ResetLatch(MyLatch);
    CHECK_FOR_INTERRUPTS();
    return (events & wanted) != 0;
  });
}

SqlError Connection::lost() const {
  return {ERRCODE_CONNECTION_FAILURE,
          "lost the connection to the source: " + readable(PQerrorMessage(connection_.get()))};
}

Result Connection::finish(int was_sent) {
  PGconn* connection = connection_.get();
  if (was_sent == 0) {
    throw lost();
  }
  for (Result last(nullptr);;) {
    while (PQisBusy(connection) != 0) {
      if (await(kReadable, kLongWait) && PQconsumeInput(connection) == 0) {
        throw lost();
      }
    }
    Result result(PQgetResult(connection));
    if (result.get() == nullptr) {
      return last;
    }
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
      return result;
    }
    if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK) {
      const auto field = [&](int code) { return readable(PQresultErrorField(result.get(), code)); };
      const std::string code = field(PG_DIAG_SQLSTATE);
      if (code.size() != 5) {
        throw lost();
      }
      throw SqlError(MAKE_SQLSTATE(code[0], code[1], code[2], code[3], code[4]),
                     "the source says: " + field(PG_DIAG_MESSAGE_PRIMARY))
          .detail(field(PG_DIAG_MESSAGE_DETAIL))
          .hint(field(PG_DIAG_MESSAGE_HINT));
    }
    last = std::move(result);
  }
}

Result Connection::query(const std::string& sql, const std::vector<std::string>& arguments) {
  return finish(arguments.empty()
                    ? PQsendQuery(connection_.get(), sql.c_str())
                    : PQsendQueryParams(connection_.get(), sql.c_str(),
                                        static_cast<int>(arguments.size()), nullptr,
                                        pointers_to(arguments).data(), nullptr, nullptr, 0));
}

void Connection::prepare(const char* name, const std::string& sql) {
  finish(PQsendPrepare(connection_.get(), name, sql.c_str(), 0, nullptr));
}

Result Connection::execute(const char* name, const std::vector<std::string>& arguments) {
  return finish(PQsendQueryPrepared(connection_.get(), name, static_cast<int>(arguments.size()),
                                    pointers_to(arguments).data(), nullptr, nullptr, 0));
}

std::optional<std::span<char>> Connection::receive() {
  PGconn* connection = connection_.get();
  message_.reset();
  char* data = nullptr;
  int size = PQgetCopyData(connection, &data, 1);
  if (size == 0) {
    size = PQconsumeInput(connection) != 0 ? PQgetCopyData(connection, &data, 1) : -2;
  }
  message_.reset(data);
  if (size == -1) {
    finish(1);
    return std::nullopt;
  }
  if (size < 0) {
    throw lost();
  }
  return std::span(data, size);
}

void Connection::send(std::span<const char> message) {
  if (PQputCopyData(connection_.get(), message.data(), static_cast<int>(message.size())) > 0) {
    PQflush(connection_.get());
  }
}

}  // namespace asof::pg
