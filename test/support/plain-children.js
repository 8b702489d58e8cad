/**
 * Loaded before each test file. tap's runner puts its own loader into the environment of every process
 * that a test starts, which would slow each one and reach into the sandboxes.
 */
import processOnSpawn from "process-on-spawn";

processOnSpawn.removeAllListeners();
