// Jest's `--filter`: keeps a shard's test files, and lists them all. See `write_shard` for the settings.
const fs = require("fs");
const { files, rest, listing } = require("./shard.json");

module.exports = (paths) => {
  fs.appendFileSync(listing, JSON.stringify(Object.fromEntries(paths.map((path) => [path, 1]))) + "\n");
  const named = new Set(files);
  const own = paths.filter((path) => named.has(path) !== rest);
  return { filtered: [...own, ...own.map((test) => ({ test }))] }; // Jest 30 reads paths, and 29 objects
};
