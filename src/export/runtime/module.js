export default async function create({ backend = "auto", device } = {}) {
    const openers = { webgpu: WebGpu.open, webgl2: WebGl2.open };
    if (backend !== "auto" && !Object.keys(openers).includes(backend))
        throw new TypeError(
            `unknown backend '${backend}'; the backends are auto, webgpu and webgl2`,
        );
    if (device) {
        const own = "createShaderModule" in device ? "webgpu" : "webgl2";
        if (backend !== "auto" && backend !== own)
            throw new TypeError(`the device is not of ${backend}`);
        backend = own;
    }
    const reasons = [];
    for (const name of backend === "auto" ? Object.keys(openers) : [backend]) {
        try {
            return new Kernel(await openers[name](device));
        } catch (error) {
            reasons.push(error.message);
        }
    }
    throw new Error(reasons.join("; and "));
}

// On the GPU every number has 32 bits, and a buffer has room for the last thread's whole pack.
const SPARE_NUMBERS = 256;
const bytesFor = (numbers) => 4 * (Math.ceil(numbers / 4) * 4 + SPARE_NUMBERS);
const widened = (values) => (values.BYTES_PER_ELEMENT === 4 ? values : new Int32Array(values));

async function download(gpu, buffer, first, values) {
    if (values.length === 0) return;
    const wide = values.BYTES_PER_ELEMENT === 4 ? values : new Int32Array(values.length);
    await gpu.read(buffer, 4 * first, wide);
    if (wide !== values) values.set(wide);
}

// The numbers that a kernel's shaders are given, for a piece of a launch.
function wordsFor(kernel, launch, first, count) {
    const words = new Uint32Array(Math.ceil(kernel.words.length / 4) * 4);
    kernel.words.forEach(([kind, value], i) => {
        const all = { constant: value, launch: launch[value], first: first * value };
        words[i] = kind === "count" ? Math.ceil(count / value) : all[kind];
    });
    return words;
}

const isOnGpu = (array) => array?.[Symbol.toStringTag] === "GpuArray";

class GpuArray {
    constructor(gpu, Type, length) {
        Object.assign(this, { gpu, Type, length, buffer: gpu.allocate(bytesFor(length)) });
    }

    get [Symbol.toStringTag]() {
        return "GpuArray";
    }

    async read(first = 0, last = this.length) {
        if (!this.buffer) throw new Error("the array has been destroyed");
        if (!(Number.isInteger(first) && first >= 0 && first <= last && last <= this.length))
            throw new RangeError(`${first} to ${last} is not among its ${this.length} numbers`);
        const values = new this.Type(last - first);
        await this.gpu.guard(() => download(this.gpu, this.buffer, first, values));
        return values;
    }

    destroy() {
        if (this.buffer) this.gpu.free(this.buffer);
        this.buffer = null;
    }
}

const TYPED_ARRAYS = [
    Float32Array,
    Int32Array,
    Uint32Array,
    Int16Array,
    Uint16Array,
    Int8Array,
    Uint8Array,
];

// By name, since an array may come from another frame.
function classOf(values) {
    const name = isOnGpu(values) ? values.Type.name : values?.[Symbol.toStringTag];
    return TYPED_ARRAYS.find((Type) => Type.name === name?.replace("Clamped", ""));
}

function checkArray(argument, array, device) {
    const { name, Type } = argument;
    if (classOf(array) !== Type) {
        const hint =
            typeof array === "number" ? `; to pass a number, export with --uniform ${name}` : "";
        throw new TypeError(`'${name}' must be a ${Type.name}, here or on the GPU${hint}`);
    }
    if (isOnGpu(array) && !array.buffer) throw new Error(`'${name}' has been destroyed`);
    if (isOnGpu(array) && array.gpu.device !== device)
        throw new Error(`'${name}' is on another device`);
}

function overlap(a, b) {
    if (a.buffer !== b.buffer) return false;
    const end = (array) => array.byteOffset + array.byteLength;
    return isOnGpu(a) || (a.byteOffset < end(b) && b.byteOffset < end(a));
}

// A uniform's components, or a length as the only one.
function numbersOf({ name, type = "uint32", width = 1, hasRow }, given) {
    const numbers = hasRow ? Array.from(given) : [given];
    if (numbers.length !== width) throw new TypeError(`'${name}' must have ${width} numbers`);
    const [, unsigned, bits] = type.match(/^(u?)int(\d+)$/) ?? [];
    const lowest = unsigned ? 0 : -(2 ** (bits - 1));
    for (const number of numbers) {
        const kinds = type === "bool" ? ["boolean"] : ["number", ...(bits ? ["bigint"] : [])];
        if (!kinds.includes(typeof number)) throw new TypeError(`'${name}' must be a ${kinds[0]}`);
        const isExact = typeof number === "bigint" || Number.isSafeInteger(number);
        if (bits && !(isExact && number >= lowest && number < lowest + 2 ** bits))
            throw new RangeError(`'${name}' is ${type}, which cannot hold ${number}`);
    }
    return numbers;
}

// Adds each length that is the only unknown one of some array.
function inferLengths(inputs) {
    const known = { __proto__: null, ...inputs };
    const arrays = ARGUMENTS.filter((argument) => argument.isInput);
    for (let turn = 0; turn < arrays.length; ++turn) {
        for (const { name, shape, width } of arrays) {
            const lengths = shape.map((length) =>
                typeof length === "number" ? length : known[length],
            );
            const missing = shape.filter((_, axis) => lengths[axis] === undefined);
            const rest = lengths.reduce((product, length) => product * Number(length ?? 1), width);
            if (missing.length === 1 && rest > 0)
                known[missing[0]] = Math.floor(known[name].length / rest);
        }
    }
    return known;
}

// Checks a call. Returns its words, and each array that it has, by number.
function prepare(inputs, out, device) {
    const arrays = ARGUMENTS.filter((argument) => argument.kind === "array");
    const isTaken = (argument) => argument.kind !== "array" || argument.isInput;
    for (const [given, what, has] of [
        [inputs, "input", isTaken],
        [out, "output", (own) => !isTaken(own)],
    ]) {
        const names = ARGUMENTS.filter(has).map((argument) => argument.name);
        const stranger = Object.keys(given).find((name) => !names.includes(name));
        if (stranger)
            throw new TypeError(`there is no ${what} '${stranger}'; there are ${names.join(", ")}`);
    }
    const own = (given, name) => (Object.keys(given).includes(name) ? given[name] : undefined);
    const values = arrays.map(({ name, isInput }) => own(isInput ? inputs : out, name));
    arrays.forEach((argument, i) => {
        if (argument.isInput && values[i] === undefined)
            throw new TypeError(`'${argument.name}' is missing`);
        if (values[i] !== undefined) checkArray(argument, values[i], device);
    });

    const known = inferLengths(inputs);
    const numbers = ARGUMENTS.map((argument) => {
        if (argument.kind === "array") return null;
        if (known[argument.name] === undefined)
            throw new TypeError(`'${argument.name}' is missing`);
        return numbersOf(argument, known[argument.name]);
    });
    const words = new Uint32Array(WORD_COUNT);
    throwIfFailed(plan(numbers, words));

    arrays.forEach(({ name, isOutput }, i) => {
        if (!values[i]) return;
        if (values[i].length !== words[i])
            throw new RangeError(
                `'${name}' has ${values[i].length} numbers, and must have ${words[i]}`,
            );
        const other = values.findIndex(
            (array, j) => isOutput && j !== i && array && overlap(values[i], array),
        );
        if (other >= 0)
            throw new Error(`the kernel writes '${name}', which overlaps '${arrays[other].name}'`);
    });
    return { words, arrays: arrays.map((argument, i) => ({ ...argument, values: values[i] })) };
}

function throwIfFailed(code) {
    if (code !== 0) throw new Error(FAILURES[code - 1]);
}

class Kernel {
    #gpu;
    #last = Promise.resolve();
    #isDestroyed = false;
    // Buffers of the call before, which the next is likely to want, and those of this one.
    #spare = [];
    #borrowed = [];

    constructor(gpu) {
        this.#gpu = gpu;
        Object.assign(this, { backend: gpu.name, device: gpu.device, lost: gpu.lost });
    }

    async upload(values) {
        const Type = classOf(values);
        if (!Type || isOnGpu(values))
            throw new TypeError("upload takes a typed array of up to 32 bits");
        return this.#inTurn(async (made) => {
            made.push(new GpuArray(this.#gpu, Type, values.length));
            this.#gpu.write(made[0].buffer, widened(values));
            return made[0];
        });
    }

    async run(inputs = {}, { keep = false, out = {} } = {}) {
        return this.#inTurn(async (made) => {
            const { words, arrays } = prepare(inputs, out, this.device);
            arrays.forEach((array, i) => {
                if (array.values) return;
                array.values = keep
                    ? new GpuArray(this.#gpu, array.Type, words[i])
                    : new array.Type(words[i]);
                if (keep) made.push(array.values);
            });
            await this.#execute(words, arrays);
            return Object.fromEntries(
                arrays.filter((a) => a.isOutput).map((a) => [a.name, a.values]),
            );
        });
    }

    destroy() {
        if (this.#isDestroyed) return;
        this.#isDestroyed = true;
        this.#last.then(() => {
            this.#spare.forEach(({ buffer }) => this.#gpu.free(buffer));
            this.#gpu.destroy();
        });
    }

    // Calls share the spare buffers and the status word, so they take turns.
    #inTurn(action) {
        if (this.#isDestroyed) throw new Error("the kernel has been destroyed");
        const result = this.#last.then(async () => {
            const made = [];
            try {
                return await this.#gpu.guard(() => action(made));
            } catch (error) {
                made.forEach((array) => array.destroy());
                this.#borrowed.splice(0).forEach(({ buffer }) => this.#gpu.free(buffer));
                throw error;
            } finally {
                this.#spare.forEach(({ buffer }) => this.#gpu.free(buffer));
                this.#spare = this.#borrowed.splice(0);
            }
        });
        this.#last = result.catch(() => {});
        return result;
    }

    #borrow(numbers) {
        const bytes = bytesFor(numbers);
        const place = this.#spare.findIndex((spare) => spare.bytes === bytes);
        const loan =
            place >= 0
                ? this.#spare.splice(place, 1)[0]
                : { bytes, buffer: this.#gpu.allocate(bytes) };
        this.#borrowed.push(loan);
        return loan.buffer;
    }

    // A typed array that a lone launch only streams through need not fit on the GPU all at once.
    #isPiecewise(number, words, arrays) {
        if (LAUNCHES.length > 1 || !arrays[number] || isOnGpu(arrays[number].values)) return false;
        const [{ kernel, firstWord }] = LAUNCHES;
        const uses = this.#gpu.kernels[kernel].operands.filter(
            (o) => words[firstWord + o.parameter] === number,
        );
        return uses.length === 1 && uses[0].width > 0;
    }

    async #execute(words, arrays) {
        const gpu = this.#gpu;
        const buffers = Array.from({ length: ARRAY_COUNT }, (_, i) => {
            const { values, isInput } = arrays[i] ?? {};
            if (isOnGpu(values)) return values.buffer;
            if (this.#isPiecewise(i, words, arrays)) return null;
            const buffer = this.#borrow(words[i]);
            if (isInput) gpu.write(buffer, widened(values));
            return buffer;
        });
        for (const { kernel, firstWord } of LAUNCHES) {
            if (words[firstWord] > 0) await this.#launch(kernel, words, firstWord, arrays, buffers);
        }
        throwIfFailed(await gpu.status());
        for (const [i, { values, isOutput }] of arrays.entries()) {
            if (isOutput && buffers[i] && !isOnGpu(values))
                await download(gpu, buffers[i], 0, values);
        }
    }

    async #launch(number, words, firstWord, arrays, buffers) {
        const gpu = this.#gpu;
        const kernel = gpu.kernels[number];
        const launch = words.slice(firstWord);
        // Half of a buffer would hold a piece of all the streams.
        const widths = kernel.operands.reduce((sum, { width }) => sum + width, 0);
        const room = Math.floor(gpu.mostBytes / 8 / widths / 1024) * 1024;
        const step = Math.max(1024, Math.min(kernel.mostElements, room));
        const operands = kernel.operands.map((operand) => {
            const i = launch[operand.parameter];
            const buffer = buffers[i] ?? this.#borrow(Math.min(step, launch[0]) * operand.width);
            return {
                ...operand,
                buffer,
                numbers: words[i],
                piecewise: buffers[i] ? null : arrays[i].values,
            };
        });
        const runPiece = gpu.prepare(number, launch, operands, Math.min(step, launch[0]));
        for (let first = 0; first < launch[0]; first += step) {
            const count = Math.min(step, launch[0] - first);
            const pieceOf = ({ piecewise, width }) =>
                piecewise.subarray(first * width, (first + count) * width);
            for (const operand of operands) {
                operand.offset = operand.piecewise ? 0 : 4 * first * operand.width;
                if (operand.piecewise && operand.isRead)
                    gpu.write(operand.buffer, widened(pieceOf(operand)));
            }
            runPiece(first, count);
            const results = operands.filter((operand) => operand.piecewise && operand.isWritten);
            if (results.length > 0) throwIfFailed(await gpu.status());
            await Promise.all(
                results.map((operand) => download(gpu, operand.buffer, 0, pieceOf(operand))),
            );
        }
    }
}

// The arithmetic of `plan`, in which every integer is a BigInt.
const whole = (x) => BigInt(typeof x === "number" ? Math.trunc(x) : x);
const int32 = (x) => BigInt.asIntN(32, whole(x));
const uint32 = (x) => BigInt.asUintN(32, whole(x));
const int64 = (x) => BigInt.asIntN(64, whole(x));
const uint64 = (x) => BigInt.asUintN(64, whole(x));
const float32 = (x) => Math.fround(Number(x));
const float64 = Number;
const bool = (x) => x != 0;
const bitsOfFloat32 = (x) => BigInt(new Uint32Array(Float32Array.of(x).buffer)[0]);
const bitsOfFloat64 = (x) => new BigUint64Array(Float64Array.of(x).buffer)[0];
const float32FromBits = (x) => new Float32Array(Uint32Array.of(Number(x)).buffer)[0];
const float64FromBits = (x) => new Float64Array(BigUint64Array.of(x).buffer)[0];
