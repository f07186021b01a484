#include "pg/archive/options.h"

#include "pg/schema/options.h"
#include "pg/schema/servers.h"

extern "C" {
#include "access/reloptions.h"
#include "catalog/pg_authid_d.h"
#include "catalog/pg_foreign_server_d.h"
#include "foreign/foreign.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
}

namespace asof::pg {
namespace {

using archive::ArchiveError;

constexpr std::string_view kUrl = "url";
constexpr std::string_view kEndpoint = "endpoint";
constexpr std::string_view kRegion = "region";
constexpr std::string_view kAccessKeyId = "access_key_id";
constexpr std::string_view kSecretAccessKey = "secret_access_key";
constexpr std::string_view kSessionToken = "session_token";

constexpr const char* kDefaultRegion = "us-east-1";
constexpr const char* kOptionsHint =
    "A server takes url 'file:///path', or url 's3://bucket/prefix' with endpoint "
    "'https://host:port' and region. A user mapping takes access_key_id, secret_access_key and "
    "session_token.";

SqlError bad_option(int sqlstate, const std::string& message) {
  return SqlError(sqlstate, message).hint(kOptionsHint);
}

void require_names(const Options& options, std::initializer_list<std::string_view> known) {
  for (const auto& [name, value] : options) {
    if (std::ranges::find(known, name) == known.end()) {
      throw bad_option(ERRCODE_FDW_INVALID_OPTION_NAME, "invalid option " + pg::quoted(name));
    }
  }
}

// These go into a request's headers. The message must not show a secret.
void require_word(const Options& options, std::string_view name, std::string_view forbidden = "") {
  const std::string value = options.get(name);
  const auto is_allowed = [&](unsigned char c) {
    return c > ' ' && c <= '~' && forbidden.find(c) == std::string_view::npos;
  };
  if (options.has(name) && (value.empty() || !std::ranges::all_of(value, is_allowed))) {
    throw bad_option(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE,
                     "option " + pg::quoted(name) + " is empty or has an invalid character");
  }
}

void require_file_rights() {
  if (!call([] {
        return has_privs_of_role(GetUserId(), ROLE_PG_READ_SERVER_FILES) &&
               has_privs_of_role(GetUserId(), ROLE_PG_WRITE_SERVER_FILES);
      })) {
    throw SqlError(ERRCODE_INSUFFICIENT_PRIVILEGE, "permission denied to use a file URL")
        .hint("It takes the roles pg_read_server_files and pg_write_server_files.");
  }
}

void check_server_options(const Options& options) {
  require_names(options, {kUrl, kEndpoint, kRegion});
  require_word(options, kRegion, ":/");
  if (options.has(kEndpoint)) {
    archive::Endpoint::parse(options.get(kEndpoint));
  }
  if (options.has(kUrl) && archive::Location::parse(options.get(kUrl)).is_directory()) {
    require_file_rights();
  }
}

void check_mapping_options(const Options& options) {
  require_names(options, {kAccessKeyId, kSecretAccessKey, kSessionToken});
  for (const auto& [name, value] : options) {
    require_word(options, name);
  }
}

std::string required(const Options& options, std::string_view name, const std::string& owner) {
  if (!options.has(name)) {
    throw bad_option(ERRCODE_FDW_OPTION_NAME_NOT_FOUND,
                     owner + " has no option " + pg::quoted(name));
  }
  return options.get(name);
}

archive::S3Settings s3_settings(const ForeignServer& server, const Options& options) {
  const std::string owner = "server " + pg::quoted(server.servername);
  archive::S3Settings settings;
  settings.endpoint = archive::Endpoint::parse(required(options, kEndpoint, owner));
  settings.region = options.has(kRegion) ? options.get(kRegion) : kDefaultRegion;
  const Options secrets(
      call([&] { return GetUserMapping(GetUserId(), server.serverid)->options; }));
  if (secrets != Options()) {
    settings.access_key_id = required(secrets, kAccessKeyId, "the user mapping for " + owner);
    settings.secret_access_key =
        required(secrets, kSecretAccessKey, "the user mapping for " + owner);
    settings.session_token = secrets.get(kSessionToken);
  }
  return settings;
}

}  // namespace

void check_archive_options(Datum array, Oid catalog) {
  const Options options(call([&] { return untransformRelOptions(array); }));
  try {
    if (catalog == ForeignServerRelationId) {
      check_server_options(options);
    } else {
      check_mapping_options(options);
    }
  } catch (const ArchiveError& error) {
    throw to_sql_error(error);
  }
}

ArchiveServer open_archive_server(const std::string& name) {
  const ForeignServer* server = usable_server(name);
  // Another wrapper's options have not been through the validator.
  if (server->fdwid != call([] { return GetForeignServerByName("asof", false)->fdwid; })) {
    throw SqlError(ERRCODE_WRONG_OBJECT_TYPE, "server " + pg::quoted(name) + " is not an archive")
        .hint("Make one with CREATE SERVER ... FOREIGN DATA WRAPPER asof_fdw OPTIONS (url '...').");
  }
  const Options options(server->options);
  check_server_options(options);
  const auto location =
      archive::Location::parse(required(options, kUrl, "server " + pg::quoted(name)));
  return {server->serverid, server->owner, server->servername,
          location.is_directory()
              ? archive::open_directory(location, check_for_interrupts)
              : archive::open_s3(location, s3_settings(*server, options), check_for_interrupts)};
}

SqlError to_sql_error(const ArchiveError& error) {
  const auto with = [&](int sqlstate, const char* hint) {
    return SqlError(sqlstate, error.what()).hint(hint);
  };
  switch (error.kind()) {
    case ArchiveError::Kind::kDamaged:
      return with(ERRCODE_DATA_CORRUPTED,
                  "Put a sound copy in its place, or restore another commit. If you delete it, the "
                  "next asof.archive uploads what its tables need again.");
    case ArchiveError::Kind::kMissing:
      return with(ERRCODE_UNDEFINED_FILE,
                  "Put it back, or restore another commit. The next asof.archive uploads what its "
                  "tables need again.");
    case ArchiveError::Kind::kNewerFormat:
      return with(ERRCODE_FEATURE_NOT_SUPPORTED,
                  "Install the release of asof_fdw that wrote the archive, or a later one.");
    case ArchiveError::Kind::kOvertaken:
      return with(ERRCODE_OBJECT_IN_USE,
                  "Try again when it has finished, and give each database a url of its own.");
    case ArchiveError::Kind::kForeign:
      return with(
          ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
          "Give each database a url of its own, or call asof.reindex to take this one over.");
    case ArchiveError::Kind::kDenied:
      return with(
          ERRCODE_INSUFFICIENT_PRIVILEGE,
          "Check the user mapping and the bucket's policy, or the directory's permissions.");
    case ArchiveError::Kind::kStore:
      return with(ERRCODE_IO_ERROR, "Check the server's options and the store, and try again.");
    case ArchiveError::Kind::kLimit:
      return with(ERRCODE_PROGRAM_LIMIT_EXCEEDED, "Spread the tables over several archives.");
    case ArchiveError::Kind::kBadOption:
      break;
  }
  return bad_option(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE, error.what());
}

}  // namespace asof::pg
