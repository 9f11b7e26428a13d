// ioredis's Cluster, with default settings. Prints what it saw.
import Redis from "ioredis";

const cluster = new Redis.Cluster([{ host: "127.0.0.1", port: Number(process.argv[2]) }]);
const pages = Array.from({ length: 30 }, (_, n) => `page:${n}`);
const seen = {};

await Promise.all(pages.map((page) => cluster.pfadd(page, "ann", "bob", "eve")));
seen.counts = await Promise.all(pages.map((page) => cluster.pfcount(page)));
const results = await cluster.multi().pfadd("{s}:1", "ann").pfadd("{s}:2", "bob").pfcount("{s}:1", "{s}:2").exec();
seen.transaction = results.map(([error, result]) => error ?? result);
seen.error = await cluster.pfcount(...pages).catch((error) => error.message);
seen.sizes = await Promise.all(cluster.nodes("master").map((node) => node.dbsize()));

await cluster.quit();
console.log(JSON.stringify(seen));
