// Loads c8 while the tests run, and then runs it with the arguments that appear beside this file.
// It exits with 1 if c8 is not downloaded yet, or if the tests take so long that the head start is nothing.
const { existsSync, readFileSync } = require("fs");
const PATIENCE = 60; // seconds

const program = `${process.argv[2]}/node_modules/c8/bin/c8.js`;
if (!existsSync(program)) process.exit(1);
const load = require("module").createRequire(program);
const modules = ["../lib/parse-args", "../lib/commands/report", "foreground-child", "@bcoe/v8-coverage"];
[...modules, "istanbul-reports/lib/lcovonly"].forEach((name) => load(name));

const timer = setInterval(() => {
  if (process.uptime() > PATIENCE) process.exit(1);
  if (!existsSync(`${__dirname}/go`)) return;
  clearInterval(timer);
  const words = JSON.parse(readFileSync(`${__dirname}/arguments`, "utf8"));
  process.argv.splice(1, Infinity, program, ...words);
  if (words.length) load(program);
}, 5);
