// Serves the schema of a follower's job. The variables PGHOST, PGUSER and so on name the database.
//
// Usage: [PORT=5678] node dist/src/server.js JOB
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import pg from "pg";
import { postgraphile, type Plugin } from "postgraphile";
import connectionFilter from "postgraphile-plugin-connection-filter";
import { names } from "./names.js";
import { pinning } from "./pinning.js";
import { versions } from "./versions.js";

const [job] = process.argv.slice(2);
if (job === undefined) {
  console.error("usage: [PORT=5678] node server.js JOB");
  process.exit(2);
}

const api = postgraphile(new pg.Pool(), job, {
  appendPlugins: [connectionFilter as unknown as Plugin, names, pinning(job), versions(job)],
  setofFunctionsContainNulls: false,
  legacyRelations: "omit",
  disableQueryLog: true,
  // These three are for development.
  graphiql: true,
  enhanceGraphiql: true,
  allowExplain: true,
});
await api.getGraphQLSchema();

const server = createServer((request, response) => void api(request, response));
server.on("error", (error) => {
  console.error(`${error.message}. Choose another port with PORT=.`);
  process.exit(1);
});
server.listen(Number(process.env.PORT || 5678), "127.0.0.1", () => {
  const { port } = server.address() as AddressInfo;
  console.log(`Open GraphiQL:    http://127.0.0.1:${port}/graphiql`);
});
