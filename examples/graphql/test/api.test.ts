// Starts the example as a user would, and sends it requests over loopback. The tests run in order.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import pg from "pg";
import { historyLoader } from "../src/loader.js";

const example = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

const server = spawn(example("run"), {
  env: { ...process.env, PORT: "0" },
  stdio: ["ignore", "pipe", "inherit"],
});
const exited = once(server, "exit");
after(() => server.kill());

let [sandbox, address] = ["", ""];
for await (const line of createInterface(server.stdout)) {
  sandbox = / psql (\S+) shop$/.exec(line)?.[1] ?? sandbox;
  address = /(http:\S+)\/graphiql$/.exec(line)?.[1] ?? "";
  if (address) break;
}
assert.ok(sandbox && address, "the example did not start");

const connect = (database: string, user: string) =>
  new pg.Pool({ host: sandbox, port: 5432, database, user, allowExitOnIdle: true });
const shop = connect("shop", "postgres");
const history = connect("postgres", "api");
const owner = connect("postgres", "postgres");

interface Reply<Data> {
  data: Data;
  errors?: { message: string }[];
  explain?: { query: string; plan: string }[];
}

async function send<Data>(query: string, variables = {}, headers = {}) {
  const response = await fetch(`${address}/graphql`, {
    method: "POST",
    headers: { "content-type": "application/json", ...headers },
    body: JSON.stringify({ query, variables }),
  });
  return (await response.json()) as Reply<Data>;
}

async function ask<Data>(query: string, variables = {}) {
  const { data, errors } = await send<Data>(query, variables);
  assert.equal(errors, undefined);
  return data;
}

const refusal = async (query: string) => (await send(query)).errors?.[0]?.message ?? "no error";

// Commits the statements at the shop, and waits for their checkpoint.
async function change(statements: string) {
  const label = randomUUID();
  await shop.query(
    `SELECT pg_logical_emit_message(true, 'asof', '{"label": "${label}"}'); ${statements}`,
  );
  for (let attempt = 0; attempt < 3000; attempt++, await sleep(10)) {
    const { commits } = await ask<{
      commits: { nodes: { checkpoint: string; committedAt: string }[] };
    }>(
      "query ($label: String) { commits(condition: {label: $label}) { nodes { checkpoint committedAt } } }",
      { label },
    );
    if (commits.nodes[0]) return commits.nodes[0];
  }
  throw new Error("the follower did not catch up");
}

interface Customer {
  id: number;
  city: string;
  orders: { nodes: { id: number; status: string; customer: { city: string } }[] };
}

const STATE = `query ($checkpoint: BigInt, $time: Datetime) {
  customersAt(checkpoint: $checkpoint, time: $time) {
    nodes { id city orders { nodes { id status customer { city } } } }
  }
}`;

const stateAt = async (pin: object) =>
  (await ask<{ customersAt: { nodes: Customer[] } }>(STATE, pin)).customersAt.nodes;

// What STATE should give, from the shop's plain tables.
async function stateOfShop() {
  const { rows } = await shop.query<Customer>(`
    SELECT id, city, json_build_object('nodes', ARRAY(
      SELECT json_build_object('id', o.id, 'status', status, 'customer', json_build_object('city', city))
      FROM orders o WHERE customer_id = c.id ORDER BY o.id)) AS orders
    FROM customers c ORDER BY id`);
  return rows;
}

void test("the manual's queries give the answers that it shows", async () => {
  const manual = readFileSync(example("../../docs/graphql.md"), "utf8");
  const pairs = [...manual.matchAll(/```graphql\n(.*?)```\n```json\n(.*?)```/gs)];
  assert.ok(pairs.length > 0 && pairs.length === manual.split("```graphql").length - 1);
  for (const [, query = "", answer = ""] of pairs) {
    assert.deepEqual(await ask(query), JSON.parse(answer), query);
  }
});

void test("the schema has no mutations, and GraphiQL is served", async () => {
  assert.deepEqual(await ask("{ __schema { mutationType { name } } }"), {
    __schema: { mutationType: null },
  });
  const page = await fetch(`${address}/graphiql`, { headers: { accept: "text/html" } });
  assert.match(await page.text(), /GraphiQL/);
});

void test("a checkpoint that does not exist is refused", async () => {
  const orders = (pin: string) => refusal(`{ ordersAt(${pin}) { totalCount } }`);
  assert.match(await orders('checkpoint: "99"'), /no checkpoint 99. The newest is 3/);
  assert.match(await orders('checkpoint: "-1"'), /no checkpoint -1/);
  assert.match(await orders('time: "2000-01-01T00:00:00Z"'), /history starts after/);
  assert.match(await orders('checkpoint: "1", time: "2100-01-01T00:00:00Z"'), /not both/);
});

void test("a pinned answer stays the same while the source changes", async () => {
  const pinned = `{ ordersAt(checkpoint: "3") { totalCount nodes {
    nodeId status versions { status commit { label } } customer { city orders { totalCount } }
  } } }`;
  const answer = await ask(pinned);
  const states = [];
  for (let round = 1; round <= 12; round++) {
    const [commit, meanwhile] = await Promise.all([
      change(`
        INSERT INTO customers VALUES (${10 + round}, 'new', 'Oslo');
        INSERT INTO orders VALUES (${10 + round}, ${1 + (round % 3)}, 'spoon', 2);
        UPDATE customers SET city = 'city ${round}' WHERE id % 3 = ${round % 3};
        UPDATE orders SET status = 'round ${round}', customer_id = ${10 + round} WHERE id % 4 = ${round % 4};
        DELETE FROM orders WHERE id = ${round * 2};`),
      ask(pinned),
    ]);
    assert.deepEqual(meanwhile, answer);
    const state = await stateOfShop();
    assert.deepEqual(await stateAt({}), state);
    states.push({ commit, state });
  }
  await owner.query("SELECT asof.compact('shop.orders'), asof.compact('shop.customers')");
  assert.deepEqual(await ask(pinned), answer);
  for (const { commit, state } of states) {
    assert.deepEqual(await stateAt({ checkpoint: commit.checkpoint }), state);
    assert.deepEqual(await stateAt({ time: commit.committedAt }), state);
  }
});

void test("pages give each pinned row once while the source changes", async () => {
  const { checkpoint } = await change("");
  const { rows } = await shop.query<{ id: number }>("SELECT id FROM orders ORDER BY id");
  const seen = [];
  for (let cursor: string | null = null, more = true; more;) {
    const { ordersAt }: { ordersAt: Page } = await ask(
      `query ($checkpoint: BigInt, $cursor: Cursor) {
        ordersAt(checkpoint: $checkpoint, first: 3, after: $cursor) {
          nodes { id } pageInfo { hasNextPage endCursor }
        }
      }`,
      { checkpoint, cursor },
    );
    seen.push(...ordersAt.nodes);
    ({ endCursor: cursor, hasNextPage: more } = ordersAt.pageInfo);
    await change("UPDATE orders SET id = -id WHERE id = (SELECT max(id) FROM orders)");
  }
  assert.ok(rows.length > 6);
  assert.deepEqual(seen, rows);
});

interface Page {
  nodes: { id: number }[];
  pageInfo: { hasNextPage: boolean; endCursor: string };
}

void test("the loader answers a batch in order, with one query", async () => {
  const client = await history.connect();
  try {
    const query = test.mock.method(client, "query");
    const orders = historyLoader<number, { id: number; status: string }>(client, "shop", "orders");
    const wanted = [
      [1, "3"],
      [3, "3"],
      [1, "0"],
      [3, "2"],
      [999, "2"],
      [1, "3"],
    ] as const;
    const found = await Promise.all(
      wanted.map(([key, checkpoint]) => orders.load({ key, checkpoint })),
    );
    assert.deepEqual(
      found.map((row) => row && `${row.id} ${row.status} at ${row._at}`),
      ["1 returned at 3", null, "1 new at 0", "3 new at 2", null, "1 returned at 3"],
    );
    assert.equal(query.mock.callCount(), 1);
  } finally {
    client.release(true);
  }
});

async function planOf(query: string) {
  const { errors, explain = [] } = await send(query, {}, { "x-postgraphile-explain": "on" });
  assert.equal(errors, undefined);
  return explain.map(({ plan }) => plan).join("\n");
}

void test("a customer's orders use the index, and a page seeks in the key's order", async () => {
  const { checkpoint } = await change(`
    INSERT INTO customers SELECT i, 'new', 'Oslo' FROM generate_series(1000, 3000) i;
    INSERT INTO orders SELECT i, 1000 + i % 2000, 'spoon', 2 FROM generate_series(1000, 30000) i`);
  const pageAfter = (...key: number[]) =>
    `first: 5, after: "${btoa(JSON.stringify(["primary_key_asc", key]))}"`;
  const at = Number(checkpoint);
  const planOfOrders = (page: string) =>
    planOf(`{ customersAt(first: 9) { nodes { orders${page} { nodes { id } } } } }`);

  for (const plan of [await planOfOrders(""), await planOfOrders("(first: 5)")]) {
    assert.match(plan, /Index Cond: \(customer_id = .*\n *As Of/, plan);
    assert.doesNotMatch(plan, /Sort/, plan);
  }
  const later = await planOfOrders(`(${pageAfter(at, 9000)})`);
  assert.match(later, /Key Cond: \(id > 9000\)/, later);
  assert.match(later, /Index Cond: \(customer_id = /, later);
  for (const list of [
    `ordersAt(${pageAfter(at, 9000)})`,
    `orderVersions(${pageAfter(9000, at)})`,
  ]) {
    const plan = await planOf(`{ ${list} { nodes { id } } }`);
    assert.match(plan, /Key Cond: \(id >=? 9000\)/, plan);
    assert.doesNotMatch(plan, /Sort/, plan);
  }
});

void test("a relation into a pruned table is an error, and not an empty answer", async () => {
  await owner.query("SELECT asof.prune('shop.customers', 10)");
  assert.match(
    await refusal('{ ordersAt(checkpoint: "2") { nodes { customer { city } } } }'),
    /checkpoint 2 is below the horizon 10/,
  );
});

void test("stopping the example removes its cluster", async () => {
  await Promise.all([shop.end(), history.end(), owner.end()]);
  server.kill();
  await exited;
  assert.equal(existsSync(sandbox), false);
});
