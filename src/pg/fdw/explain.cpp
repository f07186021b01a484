#include "pg/fdw/explain.h"

#include <array>

#include "pg/versions/explain.h"

extern "C" {
#include "access/table.h"
#include "utils/builtins.h"
#include "utils/ruleutils.h"
}

namespace asof::pg {
namespace {

class Explainer {
 public:
  Explainer(Plan* node, Relation relation, const ScanPlan& plan, const List* operands,
            ExplainState* output)
      : node_(node),
        relation_(relation),
        table_(open_table(relation)),
        plan_(plan),
        operands_(operands),
        output_(output) {}

  void show_conditions(const char* label, std::initializer_list<Condition::Column> columns) const {
    std::string text;
    for (size_t i = 0; i < plan_.conditions.size(); ++i) {
      if (std::ranges::count(columns, plan_.conditions[i].column) > 0) {
        text += (text.empty() ? "" : " AND ") + condition_text(i);
      }
    }
    show(label, text);
  }

  void show_index() const {
    std::string text;
    for (const AttrNumber column : plan_.indexed) {
      text += (text.empty() ? "" : ", ") + name_of(column);
    }
    show("Index", text);
  }

  void show_order() const {
    const Definition& definition = table_->definition;
    const Ordering& order = plan_.ordering;
    if (order.encode() == 0 || order.any) {
      return;
    }
    std::string text;
    const auto add = [&](AttrNumber column, bool backward) {
      if (column != InvalidAttrNumber) {
        text += (text.empty() ? "" : ", ") + name_of(column) + (backward ? " DESC" : "");
      }
    };
    for (const AttrNumber column : definition.key_columns) {
      add(column, order.keys_backward);
    }
    add(order.by_version ? definition.version_column : definition.checkpoint_column,
        order.rows_backward);
    add(order.by_version ? definition.checkpoint_column : definition.version_column,
        order.rows_backward);
    show("Scan Order", text);
  }

  void show_count(const char* label, uint64_t count) const {
    call([&] { ExplainPropertyUInteger(label, nullptr, count, output_); });
  }

 private:
  void show(const char* label, const std::string& text) const {
    if (!text.empty()) {
      call([&] { ExplainPropertyText(label, text.c_str(), output_); });
    }
  }

  std::string name_of(AttrNumber column) const {
    return call([&] {
      return quote_identifier(NameStr(TupleDescAttr(relation_->rd_att, column - 1)->attname));
    });
  }

  std::string condition_text(size_t i) const {
    static constexpr std::array kOperators{" < ", " <= ", " = ", " >= ", " > ", " = ANY (", " @> "};
    const Condition& condition = plan_.conditions[i];
    const char* operand = call([&] {
      List* context = set_deparse_context_plan(output_->deparse_cxt, node_, NIL);
      return deparse_expression(static_cast<Node*>(list_nth(operands_, static_cast<int>(i))),
                                context, list_length(output_->rtable) > 1, false);
    });
    return "(" + name_of(column_of(table_->definition, plan_.indexed, condition)) +
           kOperators[condition.op] + operand + (condition.op == Condition::kAny ? "))" : ")");
  }

  Plan* node_;
  Relation relation_;
  std::shared_ptr<Table> table_;
  const ScanPlan& plan_;
  const List* operands_;
  ExplainState* output_;
};

}  // namespace

void explain_scan(const PlanState& node, Oid relid, const ScanPlan& plan, const List* operands,
                  TableReader* reader, ExplainState* output) {
  Relation relation = call([&] { return table_open(relid, NoLock); });
  const Explainer explainer(node.plan, relation, plan, operands, output);
  explainer.show_index();
  explainer.show_conditions("Index Cond", {Condition::kIndexed});
  explainer.show_conditions("Key Cond", {Condition::kKey});
  explainer.show_conditions("As Of", {Condition::kValid});
  explainer.show_conditions("Bounds", {Condition::kCheckpoint, Condition::kVersion});
  explainer.show_order();
  if (plan.last_rows_only) {
    call([&] { ExplainPropertyText("Rows of Each Key", "last", output); });
  }
  if (output->analyze && reader != nullptr) {
    if (const std::optional<ReadTally>& tally = reader->store().tally) {
      explainer.show_count("Segments", reader->view().size());
      explainer.show_count("Segments Read", tally->segments.size());
      explainer.show_count("Blocks Read", tally->blocks);
    }
  }
  call([&] { table_close(relation, NoLock); });
}

}  // namespace asof::pg
