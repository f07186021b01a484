#include "pg/expose/grants.h"

namespace asof::pg {

Grants::Grants(Kind kind, const std::string& name) : kind_(kind) {
  const std::string object = kind == kView
                                 ? "SELECT coalesce(relacl, acldefault('r', relowner)), relowner"
                                   " FROM pg_class WHERE oid = $1::regclass"
                                 : "SELECT coalesce(proacl, acldefault('f', proowner)), proowner"
                                   " FROM pg_proc WHERE oid = $1::regprocedure";
  rows_ = run_sql(
      "SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END, privilege_type,"
      " CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END FROM (" +
          object + ") o (acl, owner), aclexplode(acl) WHERE grantee <> owner ORDER BY 1, 2, 3",
      {name});
}

void Grants::apply_to(const std::string& name) const {
  const Grants present(kind_, name);
  if (present.rows_ == rows_) {
    return;
  }
  const std::string object = (kind_ == kView ? " ON TABLE " : " ON FUNCTION ") + name;
  for (const std::vector<Text>& row : present.rows_) {
    run_sql("REVOKE ALL" + object + " FROM " + row[0].value_or("") + " CASCADE");
  }
  for (const std::vector<Text>& row : rows_) {
    run_sql("GRANT " + row[1].value_or("") + object + " TO " + row[0].value_or("") +
            row[2].value_or(""));
  }
}

}  // namespace asof::pg
