#include "pg/follower/secrets.h"

#include <algorithm>
#include <array>

#include "core/replication/passwords.h"

extern "C" {
#include "parser/analyze.h"
#include "tcop/pquery.h"
#include "tcop/tcopprot.h"
}

namespace asof::pg {
namespace {

emit_log_hook_type next_log_hook = nullptr;

// It is C. It sees what PostgreSQL logs before or without calling us, as for log_statement.
void mask_log_entry(ErrorData* entry) {
  const std::array texts = {entry->message, entry->detail, entry->detail_log, entry->context,
                            entry->internalquery};
  const auto is_call = [](const char* text) {
    return text != nullptr && calls_with_connection_string(text);
  };
  if (is_call(debug_query_string) || std::ranges::any_of(texts, is_call)) {
    for (char* text : texts) {
      if (text != nullptr) {
        mask_passwords(text);
      }
    }
    if (debug_query_string != nullptr && !find_password(debug_query_string).empty()) {
      entry->hide_stmt = true;
    }
  }
  if (next_log_hook != nullptr) {
    next_log_hook(entry);
  }
}

post_parse_analyze_hook_type next_analysis_hook = nullptr;

// It is C. pg_stat_statements keeps the text of a CALL or DO as it is, unless it has no id.
void keep_from_statistics(ParseState* state, Query* query, JumbleState* jumble) {
  if (query->utilityStmt != nullptr &&
      (IsA(query->utilityStmt, CallStmt) || IsA(query->utilityStmt, DoStmt)) &&
      query->queryId != 0) {
    std::string_view text = state->p_sourcetext + std::max(query->stmt_location, 0);
    text = query->stmt_len > 0 ? text.substr(0, query->stmt_len) : text;
    if (calls_with_connection_string(text) && !find_password(text).empty()) {
      query->queryId = 0;
    }
  }
  if (next_analysis_hook != nullptr) {
    next_analysis_hook(state, query, jumble);
  }
}

}  // namespace

void install_password_masking() {
  next_log_hook = std::exchange(emit_log_hook, mask_log_entry);
  next_analysis_hook = std::exchange(post_parse_analyze_hook, keep_from_statistics);
}

// The statement that loads the library has passed the hook. Its text has been parsed, and from here
// on is only quoted.
void internal::blot_out_running_statement() {
  if (ActivePortal != nullptr && ActivePortal->sourceText != nullptr) {
    blot_out_passwords(const_cast<char*>(ActivePortal->sourceText));
  }
}

}  // namespace asof::pg
