// Gives each row its `versions` up to its checkpoint, and each version its `commit`.
import type { PgClass, PgIntrospectionResultsByKind, QueryBuilder } from "graphile-build-pg";
import { PgEntityKind } from "graphile-build-pg";
import utils from "graphile-utils";
import * as sql from "pg-sql2";
import { isHistoryTable, VIEW_SUFFIX } from "./names.js";

const { embed, gql, makeExtendSchemaPlugin, makePgSmartTagsPlugin, makePluginByCombiningPlugins } =
  utils;

interface Inflection {
  tableType(table: PgClass): string;
}

const column = (query: QueryBuilder, name: string) =>
  sql.fragment`${query.getTableAlias()}.${sql.identifier(name)}`;

function parentOf(query: QueryBuilder): QueryBuilder {
  if (!query.parentQueryBuilder) throw new Error("The field has no parent.");
  return query.parentQueryBuilder;
}

const sameKeySoFar = (table: PgClass) => (query: QueryBuilder) => {
  for (const { name } of table.primaryKeyConstraint?.keyAttributes ?? []) {
    query.where(
      name === "_checkpoint"
        ? sql.fragment`${column(query, name)} <= ${column(parentOf(query), "_at")}`
        : sql.fragment`${column(query, name)} = ${column(parentOf(query), name)}`,
    );
  }
  query.orderBy(column(query, "_checkpoint"), true, null);
};

// A follower's commit has its checkpoint for an id, and the id is indexed.
function sameCheckpoint(query: QueryBuilder) {
  query.where(
    sql.fragment`${column(query, "id")} = int8send(${column(parentOf(query), "_checkpoint")})`,
  );
}

const fields = (job: string) =>
  makeExtendSchemaPlugin((build) => {
    const relations = (build.pgIntrospectionResultsByKind as PgIntrospectionResultsByKind).class;
    const named = (name: string) =>
      relations.find((c) => c.namespaceName === job && c.name === name);
    const typeOf = (table: PgClass) => (build.inflection as Inflection).tableType(table);
    return {
      typeDefs: relations.filter(isHistoryTable).flatMap((table) => {
        const view = named(table.name + VIEW_SUFFIX);
        return view === undefined || table.namespaceName !== job
          ? []
          : gql`
              extend type ${typeOf(view)} {
                "The row's versions up to its checkpoint, oldest first."
                versions: [${typeOf(table)}!]! @pgQuery(
                  source: ${embed(sql.identifier(job, table.name))}
                  withQueryBuilder: ${embed(sameKeySoFar(table))}
                )
              }
              extend type ${typeOf(table)} {
                "The transaction that wrote this version."
                commit: Commit @pgQuery(
                  source: ${embed(sql.identifier(job, "commits"))}
                  withQueryBuilder: ${embed(sameCheckpoint)}
                )
              }
            `;
      }),
    };
  });

// A version's range ends when the next one arrives, so a pinned answer that showed it would change.
const hideValid = makePgSmartTagsPlugin({
  kind: PgEntityKind.ATTRIBUTE,
  match: (entity) => entity.name === "_valid",
  tags: { omit: true },
});

export const versions = (job: string) => makePluginByCombiningPlugins(hideValid, fields(job));
