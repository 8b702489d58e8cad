/**
 * A system call filter for what namespaces leave open: memory that belongs to no process or file system,
 * and so cannot be watched; sockets to a hypervisor, which no network namespace holds; and the parts of
 * the kernel that escapes most often use. A refused call fails as if the kernel lacked it.
 */

import { unknownProcessor } from "./diagnosis.js";

type Instruction = [code: number, skipIfTrue: number, skipIfFalse: number, operand: number];

const REFUSED = {
  memfd_create: { x64: 319, arm64: 279 },
  memfd_secret: { x64: 447, arm64: 447 },
  vmsplice: { x64: 278, arm64: 75 },
  semget: { x64: 64, arm64: 190 },
  msgget: { x64: 68, arm64: 186 },
  add_key: { x64: 248, arm64: 217 },
  request_key: { x64: 249, arm64: 218 },
  keyctl: { x64: 250, arm64: 219 },
  bpf: { x64: 321, arm64: 280 },
  io_uring_setup: { x64: 425, arm64: 425 },
  perf_event_open: { x64: 298, arm64: 241 },
  userfaultfd: { x64: 323, arm64: 282 },
  syslog: { x64: 103, arm64: 116 },
};
/** It could fill a disk between two checks. When it fails as unsupported, programs write the file instead. */
const FALLOCATE = { x64: 285, arm64: 47 };
/** `symlinkat`, and the older `symlink` where there is one. */
const MAKE_LINK = { x64: [266, 88], arm64: [36] };
/** PostgreSQL needs one tiny System V segment. The kernel allows a sandbox 4,096, so they hold 16 MB at most. */
const SHMGET = { x64: 29, arm64: 194 };
const MAX_SEGMENT_BYTES = 4096;
const SOCKET = { x64: 41, arm64: 198 };
const AUDIT_ARCH = { x64: 0xc000003e, arm64: 0xc00000b7 };
const FIRST_X32_CALL = 0x40000000;
const AF_VSOCK = 40;
const EPERM = 1;
const ENOSYS = 38;
const EOPNOTSUPP = 95;

/** Offsets into the kernel's `struct seccomp_data`. */
const FIELD = { call: 0, architecture: 4, firstArgument: 16, secondArgumentLow: 24, secondArgumentHigh: 28 };

const load = (field: number): Instruction => [0x20, 0, 0, field];
const ALLOW: Instruction = [0x06, 0, 0, 0x7fff0000];
const failWith = (errno: number): Instruction => [0x06, 0, 0, 0x00050000 | errno];
const REFUSE = failWith(ENOSYS);
const ifEqual = (value: number, then: Instruction): Instruction[] => [[0x15, 0, 1, value], then];
const unlessEqual = (value: number, then: Instruction): Instruction[] => [[0x15, 1, 0, value], then];
const ifAtLeast = (value: number, then: Instruction): Instruction[] => [[0x35, 0, 1, value], then];

/** `then` must end in a verdict. */
const forCall = (call: number, then: Instruction[]): Instruction[] => [[0x15, 0, then.length, call], ...then];

function program(arch: string, noLinks: boolean): Instruction[] {
  if (arch !== "x64" && arch !== "arm64") throw unknownProcessor(arch);
  return [
    load(FIELD.architecture),
    ...unlessEqual(AUDIT_ARCH[arch], REFUSE),
    load(FIELD.call),
    ...ifAtLeast(FIRST_X32_CALL, REFUSE),
    ...Object.values(REFUSED).flatMap((call) => ifEqual(call[arch], REFUSE)),
    ...ifEqual(FALLOCATE[arch], failWith(EOPNOTSUPP)),
    ...(noLinks ? MAKE_LINK[arch].flatMap((call) => ifEqual(call, failWith(EPERM))) : []),
    ...forCall(SHMGET[arch], [
      load(FIELD.secondArgumentHigh),
      ...unlessEqual(0, REFUSE),
      load(FIELD.secondArgumentLow),
      ...ifAtLeast(MAX_SEGMENT_BYTES + 1, REFUSE),
      ALLOW,
    ]),
    ...forCall(SOCKET[arch], [load(FIELD.firstArgument), ...ifEqual(AF_VSOCK, REFUSE), ALLOW]),
    ALLOW,
  ];
}

function encode([code, skipIfTrue, skipIfFalse, operand]: Instruction): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeUInt16LE(code, 0);
  bytes.writeUInt8(skipIfTrue, 2);
  bytes.writeUInt8(skipIfFalse, 3);
  bytes.writeUInt32LE(operand, 4);
  return bytes;
}

/** Classic BPF, as bubblewrap's `--seccomp` reads it. */
export const seccompFilter = ({ noLinks = false, arch = process.arch } = {}): Buffer =>
  Buffer.concat(program(arch, noLinks).map(encode));
