// Takes an official TypeScript client, with its own OAuth code, through
// consent, refresh and revocation. Usage: COOKIE=... node session.js <client> <MCP URL>
import assert from "node:assert/strict";

const [name, address] = process.argv.slice(2);
const endpoint = new URL(address);
const { Client, StreamableHTTPClientTransport, UnauthorizedError } =
  name === "sdk"
    ? {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
        ...(await import("@modelcontextprotocol/sdk/client/auth.js")),
      }
    : await import("@modelcontextprotocol/client");

const saved = {};
const authProvider = {
  redirectUrl: "http://localhost/callback",
  clientMetadata: { client_name: name, redirect_uris: ["http://localhost/callback"] },
  clientInformation: () => saved.client,
  saveClientInformation: (client) => void (saved.client = client),
  tokens: () => saved.tokens,
  saveTokens: (tokens) => void (saved.tokens = tokens),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => void (saved.verifier = verifier),
  discoveryState: () => saved.discovery,
  saveDiscoveryState: (discovery) => void (saved.discovery = discovery),
  redirectToAuthorization: (url) => void (saved.authorizeUrl = url),
  invalidateCredentials: (what) => void delete saved[what],
};

const newTransport = () => new StreamableHTTPClientTransport(endpoint, { authProvider });
const newClient = () =>
  new Client({ name, version: "1" }, name === "sdk" ? {} : { versionNegotiation: { mode: { pin: "2026-07-28" } } });

const asPerson = (path, init) =>
  fetch(new URL(path, endpoint), { ...init, redirect: "manual", headers: { cookie: process.env.COOKIE } });

// Allows what the consent page has ticked, and hands the code to the client.
async function consent(transport) {
  const page = await (await asPerson(saved.authorizeUrl)).text();
  delete saved.authorizeUrl;
  const body = new URLSearchParams({ decision: "allow", request: page.match(/name="request" value="(.*?)"/)[1] });
  for (const [, scope] of page.matchAll(/name="scope" value="([^"]*)" checked/g)) body.append("scope", scope);
  const callback = new URL((await asPerson("/oauth/authorize", { method: "POST", body })).headers.get("location"));
  await transport.finishAuth(name === "sdk" ? callback.searchParams.get("code") : callback.searchParams);
}

async function assertWorks(client) {
  const { structuredContent } = await client.callTool({ name: "get_context", arguments: {} });
  assert.equal(structuredContent.principalKind, "agent");
}

const first = newTransport();
await assert.rejects(newClient().connect(first), UnauthorizedError);
await consent(first);

const client = newClient();
const transport = newTransport();
await client.connect(transport);
const tools = (await client.listTools()).tools.map((tool) => tool.name);
assert.ok(tools.includes("create_metadata") && !tools.includes("create_record"), `listed ${tools}`);
await assertWorks(client);

// A token that the server refuses is replaced without the person.
const spent = saved.tokens.refresh_token;
saved.tokens.access_token = "expired";
await assertWorks(client);
assert.notEqual(saved.tokens.refresh_token, spent);
assert.equal(saved.authorizeUrl, undefined);

// Once the person disconnects the app, it must ask again.
const { grants } = await (await asPerson("/api/v1/grants")).json();
const grant = grants.find((grant) => grant.clientId === saved.client.client_id);
assert.ok((await asPerson(`/api/v1/grants/${grant.id}`, { method: "DELETE" })).ok);
await assert.rejects(assertWorks(client), UnauthorizedError);
await consent(transport);
await assertWorks(client);

await client.close();
console.log("finished");
