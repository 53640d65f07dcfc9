// One client of a TypeScript SDK, told what to call. relay.py is its twin.
//
//   node relay.mjs sdk|client handshake|modern http|stdio
//
// It lists the tools and writes the revision that was agreed. Then it answers each
// {name, arguments} line of its input with {result} or {thrown}.
import { createInterface } from 'node:readline';

const [library, era, link] = process.argv.slice(2);
const { MINDRAIL_URL, MINDRAIL_TOKEN, CONFORMANCE_PROGRAM } = process.env;

const modules = {
  sdk: ['sdk/client/index.js', 'sdk/client/streamableHttp.js', 'sdk/client/stdio.js'],
  client: ['client', 'client/stdio'],
}[library];
const sdk = Object.assign(
  {},
  ...(await Promise.all(modules.map((name) => import(`@modelcontextprotocol/${name}`)))),
);

const transport =
  link === 'stdio'
    ? new sdk.StdioClientTransport({
        command: CONFORMANCE_PROGRAM,
        args: ['mcp'],
        env: process.env,
      })
    : new sdk.StreamableHTTPClientTransport(new URL(`${MINDRAIL_URL}/mcp`), {
        requestInit: { headers: { Authorization: `Bearer ${MINDRAIL_TOKEN}` } },
      });

// The older library keeps the version to itself, and tells only its transport.
let agreed;
const setProtocolVersion = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (version) => {
  agreed = version;
  setProtocolVersion?.(version);
};

const options = era === 'modern' ? { versionNegotiation: { mode: 'auto' } } : {};
const client = new sdk.Client({ name: 'mindrail-conformance', version: '1' }, options);
const say = (message) => console.log(JSON.stringify(message));

await client.connect(transport);
await client.listTools();
say({ version: client.getNegotiatedProtocolVersion?.() ?? agreed });

for await (const line of createInterface({ input: process.stdin })) {
  try {
    say({ result: await client.callTool(JSON.parse(line)) });
  } catch (error) {
    say({ thrown: String(error) });
  }
}
await client.close();
