// Lists each test as it fails, in the format of mergeward_core.results.json_lines.
const { appendFileSync } = require("fs");

const write = (file, titles, trace) => {
  const line = JSON.stringify({ id: [file, ...titles], outcome: "failed", file, trace });
  appendFileSync(`${__dirname}/failed`, `${line}\n`);
};

// Where Jest starts no workers, the tests of a command-line program would parse our flags.
const { argv } = process;
const first = argv.findIndex((word) => /^--coverage(=false)?$/.test(word));
const end = argv.includes("--") ? argv.findIndex((word) => word.startsWith("--outputFile=")) + 1 : argv.length;
if (first > 0) argv.splice(first, end - first);

module.exports = class {
  onTestCaseResult(test, { status, ancestorTitles, title, failureMessages }) {
    if (status === "failed") write(test.path, [...ancestorTitles.filter(Boolean), title], failureMessages.join("\n"));
  }

  // Only jest-circus reports single tests, and not a file that cannot be loaded.
  onTestResult(test, { testResults, testExecError, failureMessage }) {
    testResults.forEach((result) => this.onTestCaseResult(test, result));
    if (testExecError) write(test.path, [], failureMessage);
  }

  onRunComplete() {}

  getLastError() {}
};
