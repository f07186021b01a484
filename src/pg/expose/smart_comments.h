// The lines at the head of a comment that tell PostGraphile of keys, relations and what to hide.
#pragma once

#include "pg/boundary/boundary.h"

namespace asof::pg {

// Replaces the relation's lines with this tag. The rest of its comment stays.
void set_tags(Oid relid, const std::string& tag, const std::vector<std::string>& values);

// Gives a foreign table its key, and hides its mutations unless its comment says otherwise.
void tag_table(Oid table, const std::string& key);
// The same for a view that must be read with `_at = …`, whose list of all rows is hidden too.
void tag_pinned_view(Oid view, const std::string& key);

// Empty if there is none. Column 0 is the relation itself.
std::string comment_on(Oid relid, AttrNumber column = 0);
void set_comment(Oid relid, AttrNumber column, const std::string& comment);

}  // namespace asof::pg
