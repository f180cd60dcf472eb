// Jest calls `lstat` on every file as it looks for modules. This tells the tracer that those calls are discovery.
const fs = require("fs");
const Module = require("module");

// The tracer's marks hold for one thread, so the calls are made on this one, many between two marks.
const waiting = [];
function answerAll() {
  fs.existsSync("/mergeward/discovery-begins");
  const answers = waiting.splice(0).map(([path, callback]) => {
    try {
      return [callback, null, fs.lstatSync(path)];
    } catch (error) {
      return [callback, error];
    }
  });
  fs.existsSync("/mergeward/discovery-ends");
  for (const [callback, ...answer] of answers) callback(...answer);
}
const lstat = (path, callback) => waiting.push([path, callback]) === 1 && setImmediate(answerAll);

// Jest's workers and tests do not need this.
function leaveOptions() {
  const others = (process.env.NODE_OPTIONS || "").replace(`--require ${JSON.stringify(__filename)}`, "").trim();
  if (others) process.env.NODE_OPTIONS = others;
  else delete process.env.NODE_OPTIONS;
}

const load = Module._load;
Module._load = function (request, parent) {
  const loaded = load.apply(this, arguments);
  if (request === "jest-haste-map") leaveOptions();
  const isCrawler = request === "graceful-fs" && /\/jest-haste-map\/build\/(index|crawlers\/node)\.js$/.test(parent.filename);
  return isCrawler ? { ...loaded, lstat } : loaded;
};
