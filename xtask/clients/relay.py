"""One client of the Python SDK, told what to call. It takes and writes what relay.mjs does."""

import json
import os
import ssl
import sys

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


def say(**message):
    print(json.dumps(message), flush=True)


def server(link, http):
    if link == "http":
        return streamable_http_client(os.environ["MINDRAIL_URL"] + "/mcp", http_client=http)
    env = dict(os.environ)
    return StdioServerParameters(command=os.environ["CONFORMANCE_PROGRAM"], args=["mcp"], env=env)


async def main(_library, era, link):
    headers = {"Authorization": "Bearer " + os.environ["MINDRAIL_TOKEN"]}
    mode = "auto" if era == "modern" else "legacy"
    tls = ssl.create_default_context()
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, verify=tls, trust_env=False) as http,
        Client(server(link, http), mode=mode) as client,
    ):
        await client.list_tools()
        say(version=client.protocol_version)
        async for line in anyio.wrap_file(sys.stdin):
            try:
                result = await client.call_tool(**json.loads(line))
                say(result=result.model_dump(mode="json", by_alias=True))
            except Exception as error:
                say(thrown=repr(error))


anyio.run(main, *sys.argv[1:])
