// A process that owns a sandbox and does as it is told, so that tests can choose its user and kill it.
import { createSandbox } from "./dist/server/sandbox/sandbox.js";

const sandbox = createSandbox({ ...JSON.parse(process.argv[2]), env: process.env });
const folders = new Map();

const methods = {
  run: (command) => sandbox.run(command),
  close: () => sandbox.close(),
  remove: (path) => folders.get(path).remove(),
  async scratch() {
    const folder = await sandbox.scratch();
    await folder.share();
    folders.set(folder.path, folder);
    return folder.path;
  },
};

process.on("message", ({ call, method, argument }) =>
  methods[method](argument).then(
    (value) => process.send({ call, value }),
    ({ code, message, hint }) => process.send({ call, error: { code, message, hint } }),
  ),
);
