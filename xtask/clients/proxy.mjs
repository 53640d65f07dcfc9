// A proxy on loopback that adds a token, for tools that send none. It writes its own URL, and
// stops when its input ends.
import http from 'node:http';
import https from 'node:https';
import { isIP } from 'node:net';

const { MINDRAIL_URL, MINDRAIL_TOKEN } = process.env;
const upstream = new URL(MINDRAIL_URL);
const { request } = upstream.protocol === 'https:' ? https : http;
// Node would otherwise take the TLS name from the Host header, which a scenario may forge.
const servername = isIP(upstream.hostname.replace(/[[\]]/g, '')) ? '' : upstream.hostname;

const proxy = http.createServer((incoming, outgoing) => {
  const url = new URL(incoming.url, 'http://proxy');
  if (url.pathname !== '/mcp') return outgoing.writeHead(404).end();

  const headers = { ...incoming.headers, authorization: `Bearer ${MINDRAIL_TOKEN}` };
  // Any other Host is what a scenario wants the server to see.
  if (headers.host === ownHost()) headers.host = upstream.host;

  const options = { method: incoming.method, headers, servername };
  const forwarded = request(`${MINDRAIL_URL}/mcp${url.search}`, options, (answer) => {
    outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.pipe(outgoing);
  });
  forwarded.on('error', () => outgoing.destroy());
  outgoing.on('close', () => forwarded.destroy());
  incoming.pipe(forwarded);
});

const ownHost = () => `127.0.0.1:${proxy.address().port}`;
proxy.listen(0, '127.0.0.1', () => console.log(JSON.stringify({ url: `http://${ownHost()}` })));
process.stdin.resume().on('end', () => process.exit());
