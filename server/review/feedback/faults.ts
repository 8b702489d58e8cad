/**
 * Every fault that a diagnosis can name, with fixed advice. The list is short on purpose: the choice
 * of one entry is what a deliverable can signal, and docs/security.md counts on MAX_FAULTS.
 */
export const MAX_FAULTS = 32;

export const FAULTS = {
  windows_line_ends:
    "A script has Windows line ends (CRLF), so its interpreter is not found or its commands are misread. " +
    "Save it with LF line ends: `sed -i 's/\\r$//' FILE`.",
  builds_at_run:
    "`run` builds the program, as `cargo run` and `go run` do. During tests your folder is read-only, and each start " +
    "is timed. Build in `install` (`cargo build --release`, `go build -o solve .`), and have `run` start the result.",
  read_only:
    "It wrote to a read-only folder. During tests only /tmp and /var/tmp are writable, so write there, or make the file in `install`.",
  no_network:
    "It tried to reach the network. Put every dependency in the zip, unless the requirements list `install_hosts`, " +
    "which only `install` can reach.",
  missing_program:
    "A program was not found. Check the spelling in `install` and `run`, write `./` before a program of your own, " +
    "and see `runtimes` in the requirements for what is installed.",
  not_executable:
    "A file could not be run or opened. Add `chmod +x FILE` to `install`, or start it through its interpreter.",
  missing_module:
    "An imported module, header or library is not installed here. Put it in the zip, or do without it.",
  missing_file:
    "A file that it opened is not there. Check that the zip holds it (a folder is packed without what .gitignore " +
    "names), and open it by a path relative to your folder. What `install` leaves in /tmp is not kept.",
  compile_error:
    "The code has a syntax or compile error. Compare your compiler's version with `runtimes` in the requirements.",
  processes: "It could not start another process or thread. Use fewer: `limits.processes` counts both.",
  stack: "It overflowed its stack, or recursed too deeply.",
  bad_memory_access: "It was ended by a bad memory access or an abort.",
  bad_input:
    "It could not parse its input, or read past the end of it. Compare your reading with `interface.contract`.",
  undefined_name: "It used a name that is not defined. Look for a misspelling or a missing import.",
  wrong_type:
    "It used a value of the wrong type, such as None, null or undefined, or a method that the value lacks.",
  out_of_range: "It asked for an index or a key that is not there.",
  crash: "It ended with an uncaught error, or with an exit code other than 0.",
  time: "It ran out of time. Check that it does not wait for more input, and see `limits`.",
  memory: "It ran out of memory. Files in /tmp count towards `limits.memory_mb`.",
  disk: "It wrote more than `limits.unpacked_mb`, or made a folder that cannot be read.",
  output: "It printed more than `limits.output_mb`.",
  calls: "It made too many calls to a service.",
  silent: "It ended well but gave no answer. Compare what it prints with `interface.contract`.",
  spacing: "An answer differs from the expected one only in spacing, quotes or letter case.",
  extra_output:
    "An answer holds the expected one with other text around it. Print prompts and logs to stderr.",
  wrong: "An answer is wrong.",
  slow: "An answer is right, but too slow for the pass rule.",
  ungraded: "The grader could not read an answer. Check its format against the task.",
} as const;

export type FaultName = keyof typeof FAULTS;

/** Ordinary bugs. These are also looked for in the message of a suite's failed test, which may lack the error's name. */
export const BUG_SIGNS: [FaultName, RegExp][] = [
  ["undefined_name", /\b(Name|UnboundLocal|Reference)Error: | is not defined$/m],
  [
    "wrong_type",
    /\b(Type|Attribute)Error: |NullPointerException|Cannot read properties of | is not a function$/m,
  ],
  [
    "out_of_range",
    /\b(Index|Key)Error: |IndexOutOfBoundsException|index out of (range|bounds)|std::out_of_range/,
  ],
];

/** How shells, compilers and runtimes word a fault. The first that matches is taken, so causes precede symptoms. */
export const SIGNS: [FaultName, RegExp][] = [
  ["windows_line_ends", /\$'[^'\n]{0,200}\\r'|\\r['’]: |\^M: |\r: (not found|No such file)/],
  ["read_only", /Read-only file system|\bEROFS\b|readonly database/i],
  [
    "no_network",
    /Network is unreachable|failure in name resolution|(Could not|Couldn't) resolve host|Name or service not known|\b(ENOTFOUND|EAI_AGAIN|ENETUNREACH|UnknownHostException)\b|dial tcp|Tunnel connection failed/i,
  ],
  [
    "missing_module",
    /No module named|ImportError|Cannot find (module|package)|cannot load such file|Can't locate \S{1,200} in @INC|NoClassDefFoundError|ClassNotFoundException|package \S{1,200} does not exist|\.h(pp)?: No such file|cannot open shared object|cannot find -l|no required module provides|no matching package named|can't find crate/,
  ],
  ["missing_program", /: (command )?not found$|bad interpreter|^(\/usr\/bin\/)?env: .{1,200}No such file/m],
  ["not_executable", /Permission denied|\bEACCES\b|Exec format error/],
  [
    "processes",
    /can't start new thread|unable to create (new )?native thread|Cannot fork|fork: |pthread_create/,
  ],
  ["memory", /MemoryError|out of memory|std::bad_alloc/],
  ["stack", /RecursionError|Maximum call stack|StackOverflowError|overflowed its stack|stack overflow/],
  [
    "bad_input",
    /EOFError|JSONDecodeError|UnicodeDecodeError|invalid literal for|could not convert string to|is not valid JSON|of JSON input|in JSON at position|InputMismatchException|NumberFormatException/,
  ],
  ["missing_file", /No such file|\bENOENT\b|FileNotFound|NoSuchFileException|cannot open /i],
  [
    "compile_error",
    /Syntax ?error|IndentationError|TabError|Parse error|\d: (fatal )?error\b|^error(\[E\d+\]|: could not compile)|error TS\d|\.go:\d+:\d+: |undefined reference to/im,
  ],
  ...BUG_SIGNS,
  ["bad_memory_access", /Segmentation fault|Bus error|^Aborted/m],
];
