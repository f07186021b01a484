// Gives the plain names to rows as of a checkpoint: the view orders_at_row is the type Order, with
// the field `customer`, and the history table orders is OrderVersion.
import { makeAddInflectorsPlugin } from "graphile-utils";
import type { PgAttribute, PgClass } from "graphile-build-pg";

export const VIEW_SUFFIX = "_at_row";

export const isHistoryTable = (table: PgClass) =>
  table.classKind === "f" && table.attributes.some(({ name }) => name === "_checkpoint");

interface Inflectors {
  camelCase(this: void, text: string): string;
  singularize(this: void, text: string): string;
  pluralize(this: void, text: string): string;
}

export const names = makeAddInflectorsPlugin((inflectors) => {
  const { camelCase, singularize, pluralize } = inflectors as unknown as Inflectors;
  const noun = (table: PgClass) => {
    if (typeof table.tags.name === "string") return singularize(table.tags.name);
    if (isHistoryTable(table)) return `${singularize(table.name)}_version`;
    return singularize(table.name.replace(new RegExp(`${VIEW_SUFFIX}$`), ""));
  };
  // customer_id gives "customer". Any other key is spelled out, so that no two names collide.
  const role = (keys: PgAttribute[], parent: PgClass) => {
    const columns = keys
      .map(({ name }) => name)
      .filter((name) => name !== "_at")
      .join("_and_");
    return (
      /^(\w+)_id$/.exec(keys.length === 2 ? columns : "")?.[1] ?? `${noun(parent)}_by_${columns}`
    );
  };
  return {
    _tableName: noun,
    allRows: (table: PgClass) => camelCase(pluralize(noun(table))),
    tableNode: (table: PgClass) => camelCase(`${noun(table)}_by_node_id`),
    rowByUniqueKeys: (_keys: PgAttribute[], table: PgClass) => camelCase(noun(table)),
    singleRelationByKeys: (keys: PgAttribute[], parent: PgClass) => camelCase(role(keys, parent)),
    manyRelationByKeys: (keys: PgAttribute[], child: PgClass, parent: PgClass) => {
      const as = role(keys, parent);
      return camelCase(pluralize(noun(child)) + (as === noun(parent) ? "" : `_as_${as}`));
    },
  };
}, true);
