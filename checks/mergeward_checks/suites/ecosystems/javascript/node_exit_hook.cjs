// node:test takes a file whose process exits with code 0 for passed, and drops the tests that were left.
// Its events cannot show them, since those not yet sent are lost too. This lists them from inside that process.
if (process.env.NODE_TEST_CONTEXT) {
  const { appendFileSync, existsSync } = require("fs"); // before a test can mock them
  const tests = [];
  const init = (id, type, trigger, resource) => {
    if (type === "Test" && resource.constructor.name === "Test") tests.push(resource);
  };
  require("async_hooks").createHook({ init }).enable();
  process.on("beforeExit", () => tests.splice(0)); // at a natural end, the runner reports the rest itself
  const isFiltered = (test) => Boolean(test) && (test.filtered || isFiltered(test.parent));
  const hasNoResult = (test) => test.passed === false && test.error === null;
  const left = () => tests.filter((test) => test.parent && hasNoResult(test) && !isFiltered(test));
  process.on("exit", () => {
    const names = left().map((test) => `${String(test.name).replace(/\s+/g, " ")}\n`);
    if (names.length) appendFileSync(`${__dirname}/unfinished`, names.join(""));
  });
  // A test that failed before its clean-up may have left a server open. Only for a mutant is the process
  // ended then, since the file might still have defined more tests.
  if (existsSync(`${__dirname}/for-mutant`)) {
    const { exit } = process;
    let wasOver = false; // the results get one more turn to be sent
    setInterval(() => {
      if (wasOver) exit(1);
      wasOver = tests.some((test) => test.error && !test.passed && !test.isTodo) && !left().length;
    }, 500).unref();
  }
} else {
  // Tells the tracer that this process only looks for test files, until it opens one of the project's.
  require("fs").existsSync("/mergeward/discovery-begins");
}
