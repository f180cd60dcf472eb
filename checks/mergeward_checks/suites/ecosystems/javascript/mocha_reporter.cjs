// Mocha takes one reporter. This one prints as usual, and writes mergeward_core.results.json_lines too.
const { appendFileSync, existsSync, realpathSync, writeFileSync } = require("fs");
const paths = [require("path").dirname(realpathSync(process.argv[1])), "."];
const { reporters, Suite } = require(require.resolve("mocha", { paths }));
const [{ setTimeout }, { exit }] = [global, process]; // before a test can mock them
const stopsAtFailure = existsSync(`${__dirname}/stop-at-failure`);

// The tests of a command-line program would parse our flags.
const ours = process.argv.indexOf(`--reporter=${__filename}`);
if (ours > 0) process.argv.splice(ours, /^--grep=\^\(/.test(process.argv[ours + 1]) ? 2 : 1);

// The module whose top level is running.
function loadingFile() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: Infinity });
  const names = new Error().stack.map((frame) => frame.getFileName() || "");
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  const name = names[names.findIndex((each) => /^(node:)?internal\/modules\//.test(each)) - 1] || "";
  return name.startsWith("file:") ? require("url").fileURLToPath(name) : name;
}

// Mocha gives a test the file that it was asked to load, even where that only requires the test's own.
const definingFiles = new WeakMap();
const { addTest } = Suite.prototype;
Suite.prototype.addTest = function (test) {
  definingFiles.set(test, loadingFile());
  return addTest.call(this, test);
};

module.exports = class extends reporters.Spec {
  constructor(runner, options) {
    super(runner, options);
    // Every test runs. Mocha has no --no-bail before version 6.
    const goOn = (suite) => suite.bail(false).suites.forEach(goOn);
    if (runner.suite.bail()) goOn(runner.suite);
    options.bail = false; // for parallel workers
    const lines = [];
    const record = (outcome) => (test, error) => {
      const loaded = test.file || (test.parent && test.parent.file);
      const file = definingFiles.get(test) || loaded;
      const titles = test.titlePath ? test.titlePath() : [test.fullTitle()];
      // A failed hook is reported as its group, which a later run can select.
      const id = [loaded || "", ...(test.type === "hook" ? titles.slice(0, -1) : titles)];
      const failure = error ? { message: String(error.message), trace: String(error.stack) } : {};
      lines.push(JSON.stringify({ id, outcome, seconds: test.duration / 1000, file, ...failure }) + "\n");
    };
    runner.on("pass", record("passed"));
    runner.on("fail", record("failed"));
    runner.on("fail", () => {
      try {
        appendFileSync(`${__dirname}/failed`, lines[lines.length - 1]);
      } catch {} // the test may have mocked the file system
    });
    runner.on("pending", record("skipped"));
    if (stopsAtFailure) runner.once("fail", () => runner.abort());
    runner.once("end", () => {
      writeFileSync(`${__dirname}/results`, lines.join(""));
      // A test that failed before its clean-up may have left a server open, which Mocha waits for.
      if (runner.failures) setTimeout(() => exit(Math.min(runner.failures, 255)), 1000).unref();
    });
  }
};
