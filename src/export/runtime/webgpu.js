class WebGpu {
    name = "webgpu";
    kernels = WEBGPU;
    #ownsDevice;
    #loss = null;
    #pipelines = [];
    #words;
    #status;
    #pool;
    #mayHaveFailed = false;

    static async open(given) {
        const gpu = new WebGpu(given ?? (await WebGpu.#requestDevice()), !given);
        try {
            await gpu.guard(() => gpu.#build());
        } catch (error) {
            gpu.destroy();
            throw error;
        }
        return gpu;
    }

    static async #requestDevice() {
        const adapter = await globalThis.navigator?.gpu?.requestAdapter({
            powerPreference: "high-performance",
        });
        if (!adapter) throw new Error("there is no WebGPU here");
        const wanted = [
            "maxBufferSize",
            "maxStorageBufferBindingSize",
            "maxStorageBuffersPerShaderStage",
        ];
        const requiredLimits = Object.fromEntries(
            wanted.map((name) => [name, adapter.limits[name]]),
        );
        return adapter.requestDevice({ requiredLimits });
    }

    constructor(device, ownsDevice) {
        this.device = device;
        this.#ownsDevice = ownsDevice;
        this.mostBytes = Math.min(
            device.limits.maxStorageBufferBindingSize,
            device.limits.maxBufferSize,
        );
        this.lost = device.lost.then(({ message, reason }) => (this.#loss = message || reason));
    }

    async #build() {
        const { device } = this;
        const mostWords = Math.max(...this.kernels.map(({ words }) => words.length));
        const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
        this.#words = device.createBuffer({ size: 16 * Math.ceil(mostWords / 4), usage });
        this.#status = this.allocate(4);
        for (const { operands, hasChecks, shaders } of this.kernels) {
            const bound = operands.filter(({ isPooled }) => !isPooled);
            const types = bound.map(({ isWritten }) =>
                isWritten ? "storage" : "read-only-storage",
            );
            if (bound.length < operands.length) types.push("storage");
            if (hasChecks) types.push("storage");
            const most = device.limits.maxStorageBuffersPerShaderStage;
            if (types.length > most)
                throw new Error(
                    `the kernel needs ${types.length} buffers, and WebGPU's limit here is ${most}`,
                );
            const entries = ["uniform", ...types].map((type, binding) => ({
                binding,
                visibility: GPUShaderStage.COMPUTE,
                buffer: { type },
            }));
            const group = device.createBindGroupLayout({ entries });
            const pipeline = await device.createComputePipelineAsync({
                layout: device.createPipelineLayout({ bindGroupLayouts: [group] }),
                compute: {
                    module: device.createShaderModule({ code: shaders[0].source }),
                    entryPoint: "main",
                },
            });
            this.#pipelines.push({ group, pipeline });
        }
    }

    // The device reports its errors only to those who ask, and only those of one caller at a time.
    guard(action) {
        const turn = Symbol.for("flopwise.turn");
        const result = Promise.resolve(this.device[turn]).then(() => this.#watch(action));
        this.device[turn] = result.catch(() => {});
        return result;
    }

    async #watch(action) {
        const kinds = ["validation", "internal", "out-of-memory"];
        kinds.forEach((kind) => this.device.pushErrorScope(kind));
        const [outcome] = await Promise.allSettled([action()]);
        const errors = await Promise.allSettled(kinds.map(() => this.device.popErrorScope()));
        if (this.#loss !== null) throw new Error(`the GPU was lost: ${this.#loss}`);
        const error = errors.find(({ value, reason }) => value || reason);
        if (error) throw new Error(`WebGPU failed: ${(error.value ?? error.reason).message}`);
        if (outcome.status === "rejected") throw outcome.reason;
        return outcome.value;
    }

    allocate(size) {
        const most = this.device.limits.maxBufferSize;
        if (size > most)
            throw new RangeError(
                `an array needs ${size} bytes, and WebGPU's limit here is ${most}`,
            );
        const { STORAGE, COPY_SRC, COPY_DST } = GPUBufferUsage;
        return this.device.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST });
    }

    free(buffer) {
        buffer.destroy();
    }

    write(buffer, values) {
        this.device.queue.writeBuffer(buffer, 0, values);
    }

    async read(buffer, offset, values) {
        const size = values.byteLength;
        const mapped = this.device.createBuffer({
            size,
            usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST,
        });
        try {
            this.#submit((encoder) => encoder.copyBufferToBuffer(buffer, offset, mapped, 0, size));
            await mapped.mapAsync(GPUMapMode.READ);
            new Uint8Array(values.buffer, values.byteOffset, size).set(
                new Uint8Array(mapped.getMappedRange()),
            );
        } finally {
            mapped.destroy();
        }
    }

    #submit(encode) {
        const encoder = this.device.createCommandEncoder();
        encode(encoder);
        this.device.queue.submit([encoder.finish()]);
    }

    #requireRoom(bytes) {
        if (bytes > this.mostBytes)
            throw new RangeError(
                `indexed arrays need ${bytes} bytes, and WebGPU's limit here is ${this.mostBytes}`,
            );
    }

    // Gives each one's word the number that it starts at.
    #placeInPool(launch, pooled, step) {
        let size = 0;
        for (const { parameter, width, numbers } of pooled) {
            launch[parameter] = size / 4;
            size += 4 * (step * width || numbers);
        }
        this.#requireRoom(size);
        if (this.#pool?.size >= size) return;
        this.#pool?.destroy();
        this.#pool = this.allocate(Math.max(size, 4));
    }

    // Returns a function that runs a piece of the launch, of up to `step` elements.
    prepare(number, launch, operands, step) {
        const kernel = this.kernels[number];
        const { group, pipeline } = this.#pipelines[number];
        const pooled = operands.filter(({ isPooled }) => isPooled);
        const bound = operands.filter(({ isPooled }) => !isPooled);
        bound
            .filter(({ width }) => width === 0)
            .forEach(({ buffer }) => this.#requireRoom(buffer.size));
        if (pooled.length > 0) this.#placeInPool(launch, pooled, step);
        return (first, count) => {
            this.write(this.#words, wordsFor(kernel, launch, first, count));
            const threads = Math.ceil(count / kernel.packing);
            const resources = bound.map(({ buffer, offset, width }) =>
                width > 0
                    ? { buffer, offset, size: 4 * threads * kernel.packing * width }
                    : { buffer },
            );
            if (pooled.length > 0) resources.push({ buffer: this.#pool });
            if (kernel.hasChecks) resources.push({ buffer: this.#status });
            this.#mayHaveFailed ||= kernel.hasChecks;
            const entries = [{ buffer: this.#words }, ...resources].map((resource, binding) => ({
                binding,
                resource,
            }));
            const ends = ({ buffer, offset, parameter }) => [
                [buffer, offset],
                [this.#pool, 4 * launch[parameter]],
            ];
            const bytes = ({ width, numbers }) => 4 * (count * width || numbers);
            this.#submit((encoder) => {
                for (const operand of pooled.filter(({ isRead }) => isRead))
                    encoder.copyBufferToBuffer(...ends(operand).flat(), bytes(operand));
                const pass = encoder.beginComputePass();
                pass.setPipeline(pipeline);
                pass.setBindGroup(0, this.device.createBindGroup({ layout: group, entries }));
                pass.dispatchWorkgroups(Math.ceil(threads / THREADS_IN_GROUP));
                pass.end();
                for (const operand of pooled.filter(({ isWritten }) => isWritten))
                    encoder.copyBufferToBuffer(...ends(operand).reverse().flat(), bytes(operand));
            });
        };
    }

    // The code of any check that has failed since it was last asked for.
    async status() {
        const code = new Uint32Array(1);
        if (this.#mayHaveFailed) await this.read(this.#status, 0, code);
        if (code[0] !== 0) this.write(this.#status, new Uint32Array(1));
        this.#mayHaveFailed = false;
        return code[0];
    }

    destroy() {
        [this.#words, this.#status, this.#pool].forEach((buffer) => buffer?.destroy());
        if (this.#ownsDevice) this.device.destroy();
    }
}
