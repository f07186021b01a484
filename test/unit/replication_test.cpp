#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

#include "core/replication/copy_line.h"
#include "core/replication/job.h"
#include "core/replication/looks.h"
#include "core/replication/passwords.h"
#include "core/replication/table_shape.h"

namespace asof {
namespace {

std::mt19937 replication_random() {
  return std::mt19937(testing::UnitTest::GetInstance()->random_seed());
}

TEST(Positions, KeepTheirOrderUnderAnyCalls) {
  std::mt19937 random = replication_random();
  Positions positions;
  for (Lsn now = 20; now < 20000; ++now) {
    const Positions before = positions;
    const Lsn one = now - random() % 20;
    const Lsn other = now - random() % 20;
    if (random() % 2 == 0) {
      EXPECT_EQ(positions.record_keepalive(one), one > before.acked);
      EXPECT_EQ(positions,
                (Positions{before.commit, before.committed, std::max(before.acked, one)}));
    } else if (positions.record_commit(one, other) == Positions::Refusal::kNone) {
      EXPECT_TRUE(one > before.commit && other >= one);
      EXPECT_EQ(positions,
                (Positions{one, std::max(before.committed, other), std::max(before.acked, other)}));
    } else {
      EXPECT_TRUE(one <= before.commit || other < one);
      EXPECT_EQ(positions, before);
    }
    ASSERT_EQ(positions.broken_invariant(), "");
  }
}

TEST(Positions, ACommitAtACopysPointIsYetToCome) {
  Positions positions{900, 950, 990};
  positions.restart_at(100);
  positions.record_copy(100);
  EXPECT_EQ(positions, (Positions{0, 100, 100}));
  EXPECT_FALSE(positions.already_applied(100));
}

TEST(CopyLine, UndoesEscapes) {
  std::string line = "a\\tb\t\\N\t\t\\\\N\\n\n";
  std::vector<const char*> fields;
  ASSERT_TRUE(split_copy_line(line, fields));
  ASSERT_EQ(fields.size(), 4U);
  EXPECT_STREQ(fields[0], "a\tb");
  EXPECT_EQ(fields[1], nullptr);
  EXPECT_STREQ(fields[2], "");
  EXPECT_STREQ(fields[3], "\\N\n");
  line = "cut\\";
  EXPECT_FALSE(split_copy_line(line, fields));
}

void add_source_column(TableShape& table, const std::string& name, uint32_t xid) {
  SourceColumn& column = table.columns.emplace_back();
  column.number = ++table.last_number;
  column.name = name;
  column.stamp = xid;
}

TableShape as_known(TableShape table) {
  table.columns = table.published_columns();
  return table;
}

TableShape small_source_table() {
  TableShape table;
  table.parts = {{1, 1, 0}};
  for (const char* name : {"id", "a", "b"}) {
    add_source_column(table, name, 1);
  }
  return table;
}

// The catalog is several random changes ahead of a stream that shows the table after each.
TEST(TableShapes, NumberColumnsAsTheSourceDid) {
  std::mt19937 random = replication_random();
  int numbered = 0;
  int refused = 0;
  for (int trial = 0; trial < 2000; ++trial) {
    std::vector<TableShape> moments = {small_source_table()};
    for (uint32_t xid = 2; xid < 10; xid += 2) {
      TableShape table = moments.back();
      const std::string name(1, static_cast<char>('a' + random() % 5));
      SourceColumn& column = table.columns[1 + random() % (table.columns.size() - 1)];
      const bool is_free = std::ranges::count(table.columns, name, &SourceColumn::name) == 0;
      if (!column.dropped && random() % 2 == 0) {
        column.dropped = !is_free || random() % 2 == 0;
        column.published = !column.dropped;
        column.name = column.dropped ? "dropped" : name;
        column.stamp = xid;
      } else if (is_free) {
        add_source_column(table, name, xid);
      }
      moments.push_back(table);
    }
    for (uint32_t moment = 0; moment < moments.size(); ++moment) {
      std::vector<StreamColumn> seen;
      std::vector<int16_t> numbers;
      for (const SourceColumn& column : moments[moment].published_columns()) {
        seen.push_back({column.name, column.type, false});
        numbers.push_back(column.number);
      }
      const TableShape known = as_known(moments[random() % (moment + 1)]);
      const auto found = number_columns(seen, 2 * moment + 1, known, moments.back());
      ASSERT_EQ(found.value_or(numbers), numbers) << trial;
      ++(found ? numbered : refused);
    }
  }
  EXPECT_LT(refused, numbered / 20);
}

constexpr uint32_t kTruncation = 7;

std::optional<Drift::Remedy> remedy_after(const std::function<void(TableShape&)>& change,
                                          bool partitioned = false) {
  TableShape table = small_source_table();
  table.partitioned = partitioned;
  table.listed = true;
  const TableShape known = TableShape::parse(table.serialize());
  change(table);
  const std::optional<Drift> drift = find_drift(known, table, kTruncation);
  return drift ? std::optional(drift->remedy) : std::nullopt;
}

TEST(TableShapes, TellWhatAChangeNeeds) {
  using enum Drift::Remedy;
  const auto rewrite = [](TableShape& table) { ++table.parts[0].file; };
  const auto touch = [](TableShape& table) { ++table.columns[1].stamp; };
  const auto add = [](TableShape& table) { add_source_column(table, "c", 2); };
  const auto both = [](auto one, auto other) {
    return [=](TableShape& table) {
      one(table);
      other(table);
    };
  };
  EXPECT_EQ(remedy_after([](TableShape&) {}), std::nullopt);
  EXPECT_EQ(remedy_after(rewrite), kAdopt);
  EXPECT_EQ(remedy_after(touch), kAdopt);
  EXPECT_EQ(remedy_after(add), kAdopt);
  EXPECT_EQ(remedy_after(both(rewrite, add)), kVerify);
  EXPECT_EQ(remedy_after(both(rewrite, touch)), kVerify);
  EXPECT_EQ(remedy_after(rewrite, true), kCopy);
  EXPECT_EQ(remedy_after(both(rewrite, [](TableShape& table) { table.listed = false; })), kCopy);
  const auto reported = [](TableShape& table) { table.parts[0].altered_by = kTruncation; };
  EXPECT_EQ(remedy_after(both(rewrite, reported), true), kAdopt);
  const auto gain = [](TablePart part) {
    return [=](TableShape& table) { table.parts.push_back(part); };
  };
  EXPECT_EQ(remedy_after(gain({.oid = 2, .file = 2}), true), kCopyParts);
  EXPECT_EQ(remedy_after(gain({.oid = 2, .file = 2, .is_native = true}), true), kAdopt);
  EXPECT_EQ(remedy_after(gain({.oid = 2, .file = 3, .is_native = true}), true), kCopy);
  EXPECT_EQ(remedy_after([](TableShape& table) { table.parts = {{2, 2, 2}}; }, true), kCopy);
}

TEST(TableShapes, KeepADoubtThatIsUndone) {
  using enum Drift::Remedy;
  const Drift attached{.remedy = kCopyParts, .parts = {2}};
  EXPECT_FALSE(add_up(attached, attached).value().needs_gap);
  EXPECT_TRUE(add_up(attached, std::nullopt).value().needs_gap);
  EXPECT_TRUE(add_up(attached, Drift{.remedy = kCopyParts, .parts = {3}}).value().needs_gap);
  EXPECT_FALSE(
      add_up({.remedy = kCopy, .needs_gap = true, .may_be_truncation = true}, std::nullopt));
}

TEST(Looks, VouchOnlyForWhatTheirSnapshotsSee) {
  constexpr uint32_t kLast = std::numeric_limits<uint32_t>::max();
  Looks looks;
  looks.note_look({.end = 5, .running = {3}});
  looks.vouch();
  looks.note_applied(kLast, 100);
  looks.note_applied(4, 200);
  EXPECT_EQ(looks.first_unproven(), std::nullopt);
  looks.note_applied(6, 300);
  looks.note_applied(3, 400);
  EXPECT_EQ(looks.first_unproven(), 300);
  EXPECT_TRUE(looks.has_unproven_since(6));
  EXPECT_FALSE(looks.has_unproven_since(7));

  // The stream has brought 6 before it shows at the source.
  looks.note_look({.end = 8, .running = {6}});
  looks.vouch();
  EXPECT_EQ(looks.unseen(), std::vector<uint32_t>{6});
  EXPECT_EQ(looks.first_unproven(), 300);
  looks.note_look({.end = 8, .running = {}});
  EXPECT_EQ(looks.first_unproven(), 300);
  looks.vouch();
  EXPECT_EQ(looks.first_unproven(), std::nullopt);
}

TEST(Passwords, AreMaskedInEveryQuoting) {
  for (const auto& [plain, masked] : std::vector<std::pair<std::string, std::string>>{
           {"f('host=a password=it''s user=b', 1)", "f('host=a password=* user=b', 1)"},
           {"f('PASSWORD = a\\ b')", "f('PASSWORD = *')"},
           {"f('password=''a \\'' b'' sslpassword=c')", "f('password=''*'' sslpassword=*')"},
           {"f($$password='a b'$$)", "f($$password='*'$$)"},
           {"f(E'password=\\'a b\\'')", "f(E'password=\\'*\\'')"},
           {"f('postgres://u:p@s/s@h:1/d')", "f('postgres://u:*@h:1/d')"},
           {"f('postgres://h:1/d?password=a@b')", "f('postgres://h:1/d?password=*')"},
           {"password='cut short", "password='*"},
           {"postgres://u@h:1/d password is required password=",
            "postgres://u@h:1/d password is required password="}}) {
    std::string text = plain;
    mask_passwords(text.data());
    EXPECT_STREQ(text.c_str(), masked.c_str());
  }
}

TEST(TableShapes, RefuseStoredBytesThatAreCutShort) {
  const std::string stored = small_source_table().serialize();
  constexpr size_t kPartSize = 16;
  for (size_t size = 0; size < stored.size() - kPartSize; ++size) {
    EXPECT_THROW(TableShape::parse(stored.substr(0, size)), Error);
  }
}

}  // namespace
}  // namespace asof
