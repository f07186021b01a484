// Changes that are made both to a table's model and to its view.
#pragma once

#include "random_table.h"

namespace asof::test {

// The descriptors go through their stored form.
Overlays open_all(const std::vector<Descriptor>& written, PageStore& store);
Rows all_rows(const RandomTable& table);

// One statement's worth: scattered rows, and a long run.
Overlays change_at_random(RandomTable& table);
// Replays the table's writes with rewinds between some of them, and after the last.
void rewind_at_random(RandomTable& table);

}  // namespace asof::test
