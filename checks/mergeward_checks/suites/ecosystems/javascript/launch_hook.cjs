// Gives Jest or Vitest our flags where a program that we cannot read starts it.
const fs = require("fs");
const Module = require("module");
const { runners, cwd, options } = JSON.parse(fs.readFileSync(`${__dirname}/launch.json`));
let measured = false;

const runsTests = (own) =>
  !/^(bench|init|list|typecheck)$/.test(own[0]) &&
  !own.some((word) => /^(-v|-h|--(version|help|listTests|showConfig|clearCache))$/.test(word));

function withOurFlags(name, own) {
  // In another folder it runs a fixture.
  if (measured || process.cwd() !== fs.realpathSync(cwd) || !runsTests(own)) return own;
  measured = true;
  delete process.env.NODE_V8_COVERAGE;
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
  const { start, valued, switches, flags } = runners[name];
  const kept = [];
  for (let at = 0; at < own.length; at++) {
    const [flag] = own[at].split("=");
    if (new RegExp(valued).test(flag)) at += flag === own[at];
    else if (new RegExp(switches).test(flag)) at += /^(true|false|\d+)$/.test(own[at + 1]);
    else kept.push(own[at]);
  }
  const folder = fs.mkdtempSync(`${__dirname}/launched-${name}-`);
  fs.writeFileSync(`${folder}/started`, "");
  const ours = flags.map((flag) => flag.replace("{folder}", () => folder));
  return kept.includes("--") ? [...start, ...ours, ...kept] : [...start, ...kept, ...ours];
}

const main = fs.existsSync(process.argv[1] || "") ? fs.realpathSync(process.argv[1]) : "";
const program = /node_modules\/(?:(vitest)\/(?:vitest|dist\/cli(?:-wrapper)?)\.m?js|(jest)(?:-cli)?\/bin\/jest\.js)$/.exec(main);
if (program) {
  process.argv.push(...withOurFlags(program[1] || program[2], process.argv.splice(2)));
} else {
  const load = Module._load;
  Module._load = function (request) {
    const loaded = load.apply(this, arguments);
    if (!/^jest(-cli)?$|\/node_modules\/jest(-cli)?\/build\/index\.js$/.test(request)) return loaded;
    return { ...loaded, run: (own, ...rest) => loaded.run(withOurFlags("jest", own || process.argv.slice(2)), ...rest) };
  };
}
