// Lets ordersAt and its like take a checkpoint, a time, or neither for the newest state.
//
// The checkpoint is settled before the field's query is planned. As a constant it lets a cursor seek
// in the key's order, and the fields of one request share one idea of "newest".
import { PgEntityKind, type PgClass, type PgProc } from "graphile-build-pg";
import type { GraphQLEnumType, GraphQLInputType } from "graphql";
import { getNamedType } from "graphql";
import pg from "pg";
import type { Plugin } from "postgraphile";

interface Request {
  pgClient: pg.ClientBase;
  newest?: Promise<string>;
}

interface Types {
  getTypeByName(name: string): GraphQLInputType;
}

interface Arguments {
  checkpoint?: string | null;
  time?: string | null;
}

async function checkpointAt(request: Request, job: string, time: string): Promise<string> {
  const { rows } = await request.pgClient.query<{ checkpoint: string | null }>(
    "SELECT asof.checkpoint_at($1, $2) AS checkpoint",
    [`${pg.escapeIdentifier(job)}.commits`, time],
  );
  if (!rows[0]?.checkpoint) throw new Error(`The history starts after ${time}.`);
  return rows[0].checkpoint;
}

async function settle(request: Request, job: string, { checkpoint, time }: Arguments) {
  if (checkpoint != null && time != null) throw new Error("Give a checkpoint or a time, not both.");
  const newest = await (request.newest ??= checkpointAt(request, job, "infinity"));
  if (time != null) {
    const then = await checkpointAt(request, job, time);
    return BigInt(then) < BigInt(newest) ? then : newest;
  }
  // The answer for a later checkpoint would change until the follower got there.
  if (checkpoint != null && (BigInt(checkpoint) < 0 || BigInt(checkpoint) > BigInt(newest))) {
    throw new Error(`There is no checkpoint ${checkpoint}. The newest is ${newest}.`);
  }
  return checkpoint ?? newest;
}

function readsAState({ isRootQuery, pgFieldIntrospection }: Record<string, unknown>) {
  const source = pgFieldIntrospection as PgProc | PgClass | undefined;
  return isRootQuery && source?.kind === PgEntityKind.PROCEDURE && source.name.endsWith("_at");
}

export const pinning =
  (job: string): Plugin =>
  (builder) => {
    builder.hook("GraphQLObjectType:fields:field:args", (args, build, { scope }) => {
      if (!readsAState(scope) || !args.orderBy) return args;
      const orders = getNamedType(args.orderBy.type) as GraphQLEnumType;
      return {
        ...args,
        time: { type: (build as unknown as Types).getTypeByName("Datetime") },
        // Without an order, PostGraphile's cursors count rows.
        orderBy: { ...args.orderBy, defaultValue: [orders.getValue("PRIMARY_KEY_ASC")?.value] },
      };
    });
    builder.hook<unknown, Request>("GraphQLObjectType:fields:field", (field, _build, { scope }) => {
      const { resolve } = field;
      if (!readsAState(scope) || !resolve) return field;
      return {
        ...field,
        resolve: async (parent, given: Arguments, request, info) => {
          const checkpoint = await settle(request, job, given);
          return resolve(parent, { ...given, checkpoint }, request, info) as unknown;
        },
      };
    });
  };
