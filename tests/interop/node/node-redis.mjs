// An application's day with node-redis, with default settings. Prints what it saw.
import { createClient } from "redis";

const client = await createClient({ url: `redis://127.0.0.1:${process.argv[2]}` }).connect();
const seen = {};

await Promise.all(Array.from({ length: 1000 }, (_, n) => client.pfAdd(n % 2 ? "monday" : "tuesday", `user:${n}`)));
await client.pfMerge("week", ["monday", "tuesday"]);
seen.visitors = await client.pfCount("week");
seen.transaction = await client.multi().pfAdd("today", ["ann", "bob"]).expire("today", 3600).incr("views").exec();
await client.set("note", "hello", { expiration: { type: "EX", value: 3600 }, condition: "NX" });
seen.values = await client.mGet(["note", "views", "none"]);
seen.error = await client.pfCount("note").catch((error) => error.message);

seen.keys = [];
for await (const keys of client.scanIterator({ MATCH: "*day" })) seen.keys.push(...keys);
seen.keys.sort();

const other = await client.duplicate({ database: 2, name: "web" }).connect();
seen.elsewhere = [await other.dbSize(), await other.clientGetName()];

await Promise.all([client.close(), other.close()]);
console.log(JSON.stringify(seen));
