import { z } from "zod";
import { stamped } from "#server/loops/definition.js";
import { createEngine } from "#server/loops/engine/engine.js";
import { ROLE_SECTIONS } from "#server/loops/role.js";
import { tempDir } from "./files.js";

const frontMatter = (fields) => `---\n${JSON.stringify(fields)}\n---\n`;

/** A loop's definition and stamped script, as files of a project. */
export function loopFiles(name, body, { parameters = [], phases = [], ...fields } = {}) {
  const declared = parameters.map((parameter) => ({ description: "A parameter.", ...parameter }));
  const definition = `${frontMatter({ name, description: "A loop.", ...fields })}\n## Parameters\n\n\`\`\`json\n${JSON.stringify(declared)}\n\`\`\`\n`;
  const meta = { name, description: "A loop.", phases: phases.map((title) => ({ title })) };
  return {
    [`.claude/loops/${name}.md`]: definition,
    [`.claude/workflows/${name}.js`]: stamped(
      `export const meta = ${JSON.stringify(meta)};\n${body}`,
      definition,
    ),
  };
}

/** A role whose output has all of `properties`. */
export function roleFile(name, properties = {}, fields = {}) {
  const output = { type: "object", required: Object.keys(properties), properties };
  const sections = ROLE_SECTIONS.map((title) => `\n## ${title}\n\nAs ${name}.\n`).join("");
  return {
    [`.claude/agents/${name}.md`]:
      frontMatter({ name, description: "A role.", output, ...fields }) + sections,
  };
}

/**
 * An engine on a new project. `roles` are built in: each a function, or a whole `BuiltIn` less its
 * input. `open()` gives another engine on the same project.
 */
export function startEngine(t, { files, roles = {}, side, ...options }) {
  const roleFiles = Object.keys(roles).map((name) => roleFile(name, {}, { built_in: true }));
  const dir = tempDir(t, Object.assign({}, ...roleFiles, files));
  const asBuiltIn = (role) => ({ input: z.unknown(), effects: false, ...(role.run ? role : { run: role }) });
  const builtIns = Object.fromEntries(Object.entries(roles).map(([name, role]) => [name, asBuiltIn(role)]));

  function open() {
    const engine = createEngine({
      dir,
      hooks: { name: "validator", builtIns, ...side },
      env: {},
      ...options,
    });
    t.teardown(() => engine.close());
    return engine;
  }
  return { dir, engine: open(), open };
}

/** A promise, with the function that resolves it. */
export function gate() {
  let open;
  const opened = new Promise((resolve) => (open = resolve));
  return { opened, open };
}
