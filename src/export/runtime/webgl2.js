// Transform feedback. Streams are a vertex's attributes, and indexed arrays are copied to a texture.
class WebGl2 {
    name = "webgl2";
    kernels = WEBGL2;
    // WebGL has no limit to ask for. This bounds a piece's own buffers.
    mostBytes = 1 << 26;
    #ownsDevice;
    #programs = [];
    #feedback;
    #texture;
    #spares = new Map();
    #code = 0;
    #canary;
    #hasRead = false;

    static async open(given) {
        if (typeof WEBGL2 === "string") throw new Error(WEBGL2);
        const canvas =
            globalThis.document?.createElement("canvas") ??
            (globalThis.OffscreenCanvas && new OffscreenCanvas(1, 1));
        const context =
            given ??
            canvas?.getContext("webgl2", { powerPreference: "high-performance", antialias: false });
        if (!context) throw new Error("there is no WebGL2 here");
        const gpu = new WebGl2(context, !given);
        try {
            await gpu.guard(() => gpu.kernels.forEach((kernel) => gpu.#build(kernel)));
        } catch (error) {
            gpu.destroy();
            throw error;
        }
        return gpu;
    }

    constructor(gl, ownsDevice) {
        this.device = gl;
        this.#ownsDevice = ownsDevice;
        this.#feedback = gl.createTransformFeedback();
        this.#texture = gl.createTexture();
        this.#canary = this.allocate(4);
        this.write(this.#canary, Uint32Array.of(1));
        this.lost = new Promise((resolve) =>
            gl.canvas.addEventListener("webglcontextlost", () => resolve("its context was lost"), {
                once: true,
            }),
        );
    }

    #build(kernel) {
        const gl = this.device;
        const fragment = "#version 300 es\nvoid main() {}";
        const passes = [];
        this.#programs.push(passes);
        for (const { source, outputs } of kernel.shaders) {
            const program = gl.createProgram();
            passes.push(program);
            const shaders = [
                [gl.VERTEX_SHADER, source],
                [gl.FRAGMENT_SHADER, fragment],
            ].map(([type, text]) => {
                const shader = gl.createShader(type);
                gl.shaderSource(shader, text);
                gl.compileShader(shader);
                gl.attachShader(program, shader);
                return shader;
            });
            const numbers = outputs.reduce((sum, i) => sum + (kernel.operands[i]?.width ?? 1), 0);
            const varyings = Array.from(
                { length: (numbers * kernel.packing) / 4 },
                (_, i) => `result${i}`,
            );
            gl.transformFeedbackVaryings(
                program,
                varyings,
                outputs.length > 1 ? gl.SEPARATE_ATTRIBS : gl.INTERLEAVED_ATTRIBS,
            );
            gl.linkProgram(program);
            const log = gl.getShaderInfoLog(shaders[0]) + gl.getProgramInfoLog(program);
            shaders.forEach((shader) => gl.deleteShader(shader));
            if (!gl.getProgramParameter(program, gl.LINK_STATUS))
                throw new Error(`WebGL2 could not build the kernel: ${log}`);
        }
    }

    async guard(action) {
        const gl = this.device;
        const [outcome] = await Promise.allSettled([(async () => action())()]);
        // A browser learns late that its GPU's process has died, and until then reads give zeros.
        const isAlive = Uint32Array.of(this.#hasRead ? 0 : 1);
        if (this.#hasRead) this.read(this.#canary, 0, isAlive);
        const error = gl.getError();
        if (!isAlive[0] || gl.isContextLost())
            throw new Error("the GPU was lost: its context was lost");
        this.#hasRead = false;
        if (error === gl.OUT_OF_MEMORY) throw new Error("WebGL2 is out of memory");
        if (error !== gl.NO_ERROR)
            throw new Error(`WebGL2 failed with the error 0x${error.toString(16)}`);
        if (outcome.status === "rejected") throw outcome.reason;
        return outcome.value;
    }

    // A buffer that is bound anywhere else cannot take feedback.
    #bound(target, buffer, action) {
        this.device.bindBuffer(target, buffer);
        action(this.device, target);
        this.device.bindBuffer(target, null);
    }

    allocate(bytes) {
        if (bytes >= 2 ** 31)
            throw new RangeError(`an array needs ${bytes} bytes, and WebGL2's limit is 2 GiB`);
        const buffer = this.device.createBuffer();
        this.#bound(this.device.ARRAY_BUFFER, buffer, (gl, target) =>
            gl.bufferData(target, bytes, gl.DYNAMIC_COPY),
        );
        return buffer;
    }

    free(buffer) {
        this.device.deleteBuffer(buffer);
    }

    write(buffer, values) {
        this.#bound(this.device.ARRAY_BUFFER, buffer, (gl, target) =>
            gl.bufferSubData(target, 0, values),
        );
    }

    read(buffer, offset, values) {
        this.#hasRead = true;
        this.#bound(this.device.ARRAY_BUFFER, buffer, (gl, target) =>
            gl.getBufferSubData(target, offset, values),
        );
    }

    #copy(from, to, offset, bytes) {
        this.#bound(this.device.COPY_READ_BUFFER, from, (gl, source) =>
            this.#bound(gl.COPY_WRITE_BUFFER, to, (_, target) =>
                gl.copyBufferSubData(source, target, 0, offset, bytes),
            ),
        );
    }

    #spare(key, bytes) {
        const old = this.#spares.get(key);
        if (old?.bytes >= bytes) return old.buffer;
        if (old) this.free(old.buffer);
        this.#spares.delete(key);
        return this.#spares.set(key, { bytes, buffer: this.allocate(bytes) }).get(key).buffer;
    }

    // Gives each indexed array's word its first byte, and returns the log of the texture's width.
    #fillTexture(launch, tables) {
        const gl = this.device;
        let texels = 0;
        for (const { parameter, numbers } of tables) {
            launch[parameter] = 16 * texels;
            texels += Math.ceil(numbers / 4);
        }
        const most = gl.getParameter(gl.MAX_TEXTURE_SIZE);
        const widthBits = Math.ceil(Math.log2(texels + 1) / 2);
        const [width, height] = [2 ** widthBits, Math.max(1, Math.ceil(texels / 2 ** widthBits))];
        if (width > most)
            throw new RangeError(
                `the indexed arrays do not fit WebGL2's texture of ${most} x ${most}`,
            );
        const staged = this.#spare("tables", 16 * width * height);
        for (const { parameter, numbers, buffer } of tables)
            this.#copy(buffer, staged, launch[parameter], 4 * numbers);
        gl.bindTexture(gl.TEXTURE_2D, this.#texture);
        for (const filter of [gl.TEXTURE_MIN_FILTER, gl.TEXTURE_MAG_FILTER])
            gl.texParameteri(gl.TEXTURE_2D, filter, gl.NEAREST);
        this.#bound(gl.PIXEL_UNPACK_BUFFER, staged, () =>
            gl.texImage2D(
                gl.TEXTURE_2D,
                0,
                gl.RGBA32UI,
                width,
                height,
                0,
                gl.RGBA_INTEGER,
                gl.UNSIGNED_INT,
                0,
            ),
        );
        return widthBits;
    }

    // Returns a function that runs a piece of the launch.
    prepare(number, launch, operands) {
        const gl = this.device;
        const tables = operands.filter(({ width }) => width === 0);
        const widthBits = tables.length > 0 ? this.#fillTexture(launch, tables) : 0;
        return (first, count) => {
            const words = wordsFor(this.kernels[number], launch, first, count);
            words[TABLE_WIDTH_WORD] = widthBits;
            const attributes = gl.createVertexArray();
            gl.bindVertexArray(attributes);
            gl.bindTexture(gl.TEXTURE_2D, tables.length > 0 ? this.#texture : null);
            try {
                this.#draw(number, words, operands, count);
            } finally {
                gl.deleteVertexArray(attributes);
            }
        };
    }

    #draw(number, words, operands, count) {
        const gl = this.device;
        const { packing, shaders, hasChecks } = this.kernels[number];
        const vertices = Math.ceil(count / packing);
        let slot = 0;
        for (const { buffer, offset, width } of operands.filter(({ isRead }) => isRead)) {
            this.#bound(gl.ARRAY_BUFFER, buffer, () => {
                for (let byte = 0; byte < 4 * packing * width; byte += 16, ++slot) {
                    gl.enableVertexAttribArray(slot);
                    gl.vertexAttribIPointer(
                        slot,
                        4,
                        gl.UNSIGNED_INT,
                        4 * packing * width,
                        offset + byte,
                    );
                }
            });
        }
        // The status, and what is also read, go to spare buffers first.
        const targetOf = (i) => {
            const { buffer, offset, width = 1, isRead = true } = operands[i] ?? {};
            const bytes = 4 * vertices * packing * width;
            return isRead ? [this.#spare(i, bytes), 0, bytes] : [buffer, offset, bytes];
        };
        gl.enable(gl.RASTERIZER_DISCARD);
        gl.bindTransformFeedback(gl.TRANSFORM_FEEDBACK, this.#feedback);
        shaders.forEach(({ outputs }, pass) => {
            const program = this.#programs[number][pass];
            gl.useProgram(program);
            gl.uniform4uiv(gl.getUniformLocation(program, "words"), words);
            outputs.forEach((i, index) =>
                gl.bindBufferRange(gl.TRANSFORM_FEEDBACK_BUFFER, index, ...targetOf(i)),
            );
            gl.beginTransformFeedback(gl.POINTS);
            gl.drawArrays(gl.POINTS, 0, vertices);
            gl.endTransformFeedback();
            outputs.forEach((_, index) =>
                gl.bindBufferBase(gl.TRANSFORM_FEEDBACK_BUFFER, index, null),
            );
        });
        gl.bindTransformFeedback(gl.TRANSFORM_FEEDBACK, null);
        gl.disable(gl.RASTERIZER_DISCARD);
        gl.flush();
        operands.forEach(({ buffer, offset, width, isRead, isWritten }, i) => {
            if (isRead && isWritten) this.#copy(targetOf(i)[0], buffer, offset, 4 * count * width);
        });
        if (!hasChecks) return;
        const codes = new Uint32Array(count);
        this.read(targetOf(-1)[0], 0, codes);
        for (let i = 0; i < count && this.#code === 0; ++i) this.#code = codes[i];
    }

    // The code of any check that has failed since it was last asked for.
    status() {
        const code = this.#code;
        this.#code = 0;
        return code;
    }

    destroy() {
        const gl = this.device;
        this.#programs.flat().forEach((program) => gl.deleteProgram(program));
        this.#spares.forEach(({ buffer }) => this.free(buffer));
        this.free(this.#canary);
        gl.deleteTransformFeedback(this.#feedback);
        gl.deleteTexture(this.#texture);
        // A page may have only a few contexts.
        if (this.#ownsDevice) gl.getExtension("WEBGL_lose_context")?.loseContext();
    }
}
