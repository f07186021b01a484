#include "pg/types/shape.h"

extern "C" {
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
}

namespace asof::pg {
namespace {

void require_well_formed(bool well_formed) {
  if (!well_formed) {
    throw SqlError(ERRCODE_FDW_INVALID_ATTRIBUTE_VALUE, "malformed value for option \"shape\"")
        .hint("Leave the option out: asof_fdw maintains it.");
  }
}

bool consume(std::string_view& text, char expected) {
  const bool found = text.starts_with(expected);
  text.remove_prefix(found ? 1 : 0);
  return found;
}

std::string parse_name(std::string_view& text) {
  require_well_formed(consume(text, '"'));
  std::string name;
  for (;;) {
    const size_t quote = text.find('"');
    require_well_formed(quote != std::string_view::npos);
    name += text.substr(0, quote);
    text.remove_prefix(quote + 1);
    if (!consume(text, '"')) {
      return name;
    }
    name += '"';
  }
}

void append_name(std::string& text, std::string_view name) {
  text += '"';
  for (const char c : name) {
    text.append(c == '"' ? 2 : 1, c);
  }
  text += '"';
}

bool contains(const auto& values, const auto& value) {
  return std::ranges::find(values, value) != values.end();
}

}  // namespace

Shape Shape::parse(std::string_view text) {
  Shape shape;
  if (!text.empty()) {
    shape.parse_members(text);
  }
  require_well_formed(text.empty());
  return shape;
}

void Shape::parse_members(std::string_view& text) {
  call([] { check_stack_depth(); });
  do {
    Shape& member = members_.emplace_back();
    if (consume(text, '-')) {
      continue;
    }
    member.name_ = parse_name(text);
    if (consume(text, '(')) {
      member.parse_members(text);
      require_well_formed(consume(text, ')'));
    }
  } while (consume(text, ','));
}

std::string Shape::to_string() const {
  call([] { check_stack_depth(); });
  std::string text;
  for (const Shape& member : members_) {
    text += text.empty() ? "" : ",";
    if (member.name_) {
      append_name(text, *member.name_);
    } else {
      text += '-';
    }
    if (!member.members_.empty()) {
      text += '(' + member.to_string() + ')';
    }
  }
  return text;
}

std::optional<uint32_t> Shape::code_of(std::string_view name) const {
  const auto found =
      std::ranges::find_if(members_, [&](const Shape& member) { return member.name_ == name; });
  return found == members_.end() ? std::nullopt : std::optional<uint32_t>(found - members_.begin());
}

void Shape::follow(Oid type, const MemberChanges& changes) {
  const TypeInfo info = describe_type(type);
  if (OidIsValid(info.element)) {
    follow(info.element, changes);
    return;
  }
  if (members_.empty() && info.category == TypeInfo::Category::kEnum) {
    // An ALTER TYPE cannot see this new use of the enum before it commits, so must wait for it.
    call([&] { LockDatabaseObject(TypeRelationId, info.oid, 0, ShareLock); });
  }

  const std::vector<TypeMember> current = members_of(info);
  const auto exists = [&](const std::string& name) {
    return std::ranges::find(current, name, &TypeMember::name) != current.end();
  };
  for (Shape& member : members_) {
    if (!member.name_) {
      continue;
    }
    const std::string& name = *member.name_;
    if (exists(name)) {
      if (contains(changes.replaced_in, info.oid) && contains(changes.replaced, name)) {
        member = Shape();
      }
    } else if (changes.rename && changes.rename->from == name && exists(changes.rename->to)) {
      member.name_ = changes.rename->to;
    } else {
      member = Shape();
    }
  }

  for (const TypeMember& member : current) {
    const size_t code = code_of(member.name).value_or(members_.size());
    if (code == members_.size()) {
      members_.emplace_back().name_ = member.name;
    }
    if (OidIsValid(member.type)) {
      members_[code].follow(member.type, changes);
    }
  }
}

SqlError shape_out_of_date(Oid type) {
  return SqlError(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                  "type " + type_name(type) + " has changed without its history table's knowledge")
      .hint("Run ALTER FOREIGN TABLE ... OWNER TO with the present owner to record the change.");
}

}  // namespace asof::pg
