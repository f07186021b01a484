#include "pg/expose/smart_comments.h"

#include <sstream>

#include "pg/jobs/statements.h"

extern "C" {
#include "access/xact.h"
#include "catalog/pg_class_d.h"
#include "commands/comment.h"
#include "storage/lmgr.h"
}

namespace asof::pg {
namespace {

std::vector<std::string> comment_lines(Oid relid) {
  std::vector<std::string> lines;
  std::istringstream comment(comment_on(relid));
  for (std::string line; std::getline(comment, line);) {
    lines.push_back(line);
  }
  return lines;
}

bool has_tag(const std::string& line, const std::string& tag) {
  return line == tag || line.starts_with(tag + " ");
}

// PostGraphile reads tags up to the first line of text.
bool is_text_line(const std::string& line) { return !line.starts_with('@'); }

void set_default_tag(Oid relid, const std::string& tag, const std::string& value) {
  const std::vector<std::string> lines = comment_lines(relid);
  if (std::none_of(lines.begin(), std::ranges::find_if(lines, is_text_line),
                   [&](const std::string& line) { return has_tag(line, tag); })) {
    set_tags(relid, tag, {value});
  }
}

// PostGraphile reads @omit up to version 4, and @behavior from version 5.
void tag_read_only(Oid relid, const std::string& key, const char* more_omitted,
                   const char* more_behavior) {
  set_tags(relid, "@primaryKey", {key});
  set_default_tag(relid, "@omit", std::string("create,update,delete") + more_omitted);
  set_default_tag(relid, "@behavior", std::string("-insert -update -delete") + more_behavior);
}

}  // namespace

void set_tags(Oid relid, const std::string& tag, const std::vector<std::string>& values) {
  std::vector<std::string> lines = comment_lines(relid);
  const auto is_replaced = [&](const std::string& line) { return has_tag(line, tag); };
  const ptrdiff_t place =
      std::ranges::find_if(
          lines, [&](const std::string& line) { return is_replaced(line) || is_text_line(line); }) -
      lines.begin();
  std::erase_if(lines, is_replaced);
  std::ranges::transform(values, std::inserter(lines, lines.begin() + place),
                         [&](const std::string& value) { return tag + " " + value; });
  set_comment(relid, 0, joined(lines, std::identity(), "\n"));
}

void tag_table(Oid table, const std::string& key) { tag_read_only(table, key, "", ""); }

void tag_pinned_view(Oid view, const std::string& key) {
  tag_read_only(view, key, ",all", " -query:resource:connection -query:resource:list");
}

std::string comment_on(Oid relid, AttrNumber column) {
  const char* comment = call([&] { return GetComment(relid, RelationRelationId, column); });
  return comment != nullptr ? comment : "";
}

// Not by COMMENT, whose event trigger leads here.
void set_comment(Oid relid, AttrNumber column, const std::string& comment) {
  if (comment != comment_on(relid, column)) {
    call([&] {
      LockRelationOid(relid, ShareUpdateExclusiveLock);
      CreateComments(relid, RelationRelationId, column, comment.c_str());
      CommandCounterIncrement();
    });
  }
}

}  // namespace asof::pg
