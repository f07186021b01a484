#include "pg/follower/secrets.h"

#include <algorithm>
#include <array>

#include "core/replication/passwords.h"

extern "C" {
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

}  // namespace

void install_log_masking() { next_log_hook = std::exchange(emit_log_hook, mask_log_entry); }

}  // namespace asof::pg
