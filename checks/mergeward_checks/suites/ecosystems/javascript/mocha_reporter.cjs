// Mocha takes one reporter. This one prints as usual, and writes mergeward_core.results.json_lines too.
const { appendFileSync, realpathSync, writeFileSync } = require("fs");
const paths = [require("path").dirname(realpathSync(process.argv[1])), "."];
const { Spec } = require(require.resolve("mocha", { paths })).reporters;

module.exports = class extends Spec {
  constructor(runner, options) {
    super(runner, options);
    const lines = [];
    const record = (outcome) => (test, error) => {
      const file = test.file || (test.parent && test.parent.file);
      const titles = test.titlePath ? test.titlePath() : [test.fullTitle()];
      // A failed hook is reported as its group, which a later run can select.
      const id = [file || "", ...(test.type === "hook" ? titles.slice(0, -1) : titles)];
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
    runner.once("end", () => writeFileSync(`${__dirname}/results`, lines.join("")));
  }
};
