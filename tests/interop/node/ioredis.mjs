// An application's day with ioredis, with default settings. Prints what it saw.
import Redis from "ioredis";

const client = new Redis(Number(process.argv[2]), "127.0.0.1");
const seen = {};

await Promise.all(Array.from({ length: 1000 }, (_, n) => client.pfadd(n % 2 ? "monday" : "tuesday", `user:${n}`)));
await client.pfmerge("week", "monday", "tuesday");
seen.visitors = await client.pfcount("week");
const results = await client.multi().pfadd("today", "ann", "bob").expire("today", 3600).incr("views").exec();
seen.transaction = results.map(([error, result]) => error ?? result);
await client.set("note", "hello", "EX", 3600, "NX");
seen.values = await client.mget("note", "views", "none");
seen.error = await client.pfcount("note").catch((error) => error.message);

seen.keys = [];
for await (const keys of client.scanStream({ match: "*day" })) seen.keys.push(...keys);
seen.keys.sort();

const other = client.duplicate({ db: 2, connectionName: "web" });
seen.elsewhere = [await other.dbsize(), await other.client("GETNAME")];

await Promise.all([client.quit(), other.quit()]);
console.log(JSON.stringify(seen));
