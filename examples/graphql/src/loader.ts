// A DataLoader for hand-written resolvers. It needs node-postgres, and no PostGraphile.
import DataLoader from "dataloader";
import pg from "pg";

export interface Pinned<Key> {
  key: Key;
  // A string, since a bigint may not fit a number.
  checkpoint: string;
}

// Reads the rows of an exposed table with a key of one column, each as of its own checkpoint, in one
// query for each batch. A key that was not live then gives null. Make a loader for each request.
export function historyLoader<Key extends string | number, Row>(
  database: pg.Pool | pg.ClientBase,
  schema: string,
  table: string,
): DataLoader<Pinned<Key>, (Row & { _at: string }) | null, string> {
  const getMany = `${pg.escapeIdentifier(schema)}.${pg.escapeIdentifier(`${table}_get_many`)}`;
  return new DataLoader(
    async (wanted) => {
      const { rows } = await database.query<(Row & { _at: string }) | { _at: null }>(
        `SELECT * FROM ${getMany}($1, $2)`,
        [wanted.map(({ key }) => key), wanted.map(({ checkpoint }) => checkpoint)],
      );
      return rows.map((row) => (row._at === null ? null : row));
    },
    { cacheKeyFn: ({ key, checkpoint }) => `${checkpoint}/${key}` },
  );
}
