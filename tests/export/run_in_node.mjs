// Passes an arena through main.c, as WebAssembly.
import { readFileSync } from "node:fs";

const { exports } = new WebAssembly.Instance(new WebAssembly.Module(readFileSync(process.argv[2])));
const given = readFileSync(0);
const arena = new Uint8Array(exports.memory.buffer, exports.arena(), given.length);
arena.set(given);
exports.run();
process.stdout.write(arena);
