// Watches the TypeScript SDK's client try to open a server's event stream. A refusal that it does
// not take for final would make it try again every 5 ms.
import { setTimeout } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';

const { MINDRAIL_URL, MINDRAIL_TOKEN } = process.env;
const statuses = [];
const errors = [];
const firstAnswer = Promise.withResolvers();

const transport = new StreamableHTTPClientTransport(new URL(`${MINDRAIL_URL}/mcp`), {
  requestInit: { headers: { Authorization: `Bearer ${MINDRAIL_TOKEN}` } },
  reconnectionOptions: {
    initialReconnectionDelay: 5,
    maxReconnectionDelay: 5,
    reconnectionDelayGrowFactor: 1,
    maxRetries: 50,
  },
  fetch: async (url, init) => {
    const answer = await fetch(url, init);
    if (init.method === 'GET') {
      statuses.push(answer.status);
      firstAnswer.resolve();
    }
    return answer;
  },
});

const client = new Client({ name: 'mindrail-conformance', version: '1' });
client.onerror = (error) => errors.push(String(error));
await client.connect(transport);
await firstAnswer.promise;
await setTimeout(250);
const { tools } = await client.listTools();
console.log(JSON.stringify({ statuses, errors, tools: tools.length }));
await client.close();
