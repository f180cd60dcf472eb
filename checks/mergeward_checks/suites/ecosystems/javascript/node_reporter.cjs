// Turns the events of node:test into mergeward_core.results.json_lines.
const { resolve } = require("path");
const MAX_STDERR = 100000;
const pathOf = ({ file }) => (file || "").replace(/^file:\/\//, "");

module.exports = async function* (events) {
  const names = [];
  let outermost = ""; // the file of the top-level test or group, since a helper may define those inside it
  const stderr = new Map();
  for await (const { type, data } of events) {
    if (type === "test:start") names.splice(data.nesting, Infinity, data.name);
    if (type === "test:start" && !data.nesting) outermost = pathOf(data);
    if (type === "test:stderr") {
      const file = resolve(data.file);
      const text = stderr.get(file) || "";
      if (text.length < MAX_STDERR) stderr.set(file, text + data.message);
    }
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error, duration_ms, type: kind } = data.details;
    // A group is a case only when it fails for a reason of its own, such as a hook.
    if (error ? error.failureType === "subtestsFailed" : kind === "suite") continue;
    const file = pathOf(data);
    // A file that fails to load is reported as a test with the file's name.
    const titles = [...names.slice(0, data.nesting), data.name].filter((name) => resolve(name) !== file);
    const cause = error && (error.cause || error);
    const failure = cause && { message: String(cause.message || cause), trace: String(cause.stack || "") };
    const outcome = data.skip || data.todo ? "skipped" : error ? "failed" : "passed";
    const details = !titles.length && stderr.has(file) ? { trace: stderr.get(file) } : failure;
    const id = [(data.nesting && outermost) || file, ...titles];
    const place = { file, line: data.line };
    yield JSON.stringify({ id, outcome, seconds: duration_ms / 1000, ...place, ...details }) + "\n";
  }
};
